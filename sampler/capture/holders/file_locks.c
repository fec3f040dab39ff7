#include "sampler/capture/holders/file_locks.h"

#include "sampler/capture/holders/outsiders.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/memory.h"
#include "sampler/linux/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

enum {
    SETLKW_64_IN_32_BIT = 14
};

typedef struct {
    bool is_flock;
    bool exclusive;
    bool is_posix; /* belongs to a process, and not to an open file */
    int pid;
    uint64_t device; /* these two as /proc/locks has them */
    uint64_t inode;
    int64_t first;
    int64_t last;
} FileLock;

/* Of the wait that began at `since_ns`. */
typedef struct {
    int64_t since_ns;
    int holder_pid; /* at the last pause */
    int outside_pid;
    bool asked_kernel;
} Findings;

typedef struct {
    char **lines;
    int64_t read_ns;
    int64_t next_ns;
} KernelLocks;

static void kernel_locks_clear(KernelLocks *locks)
{
    g_strfreev(locks->lines);
}

DEFINE_STATE(Findings, findings_of, Thread, until_exec, NULL)
DEFINE_STATE(KernelLocks, kernel_locks_of, Target, for_life, kernel_locks_clear)

bool file_locks_is_wait(const Call *call)
{
    int command = (int)call->arguments[1];
    return call_role(call) == CALL_FLOCK ||
           (call_role(call) == CALL_FCNTL &&
            (command == F_SETLKW || command == F_OFD_SETLKW || command == SETLKW_64_IN_32_BIT));
}

/* A line of /proc/locks, or of fdinfo after "lock:". False for a lock that is only awaited. */
static bool parse_lock(const char *line, FileLock *lock)
{
    enum {
        TYPE = 1,
        ACCESS = 3,
        PID,
        FILE_ID,
        FIRST,
        LAST,
        FIELDS
    };
    g_autofree char *copy = g_strndup(line, strcspn(line, "\n"));
    char *fields[FIELDS];
    char *rest = NULL;
    for (int i = 0; i < FIELDS; i++) {
        if (!(fields[i] = strtok_r(i ? NULL : copy, " \t", &rest)))
            return false;
    }
    const char *inode = strrchr(fields[FILE_ID], ':');
    *lock = (FileLock){
        .is_flock = strcmp(fields[TYPE], "FLOCK") == 0,
        .is_posix = strcmp(fields[TYPE], "POSIX") == 0,
        .exclusive = strcmp(fields[ACCESS], "WRITE") == 0,
        .pid = (int)strtol(fields[PID], NULL, 10),
        .device = procfs_parse_device(fields[FILE_ID], 16),
        .inode = inode ? strtoull(inode + 1, NULL, 10) : 0,
        .first = strtoll(fields[FIRST], NULL, 10),
        .last = strcmp(fields[LAST], "EOF") == 0 ? INT64_MAX : strtoll(fields[LAST], NULL, 10),
    };
    return lock->is_flock || lock->is_posix || strcmp(fields[TYPE], "OFDLCK") == 0;
}

static const Descriptor *awaited_file(const Wait *wait)
{
    return &g_array_index(wait->descriptors, Descriptor, 0);
}

/* False if its range cannot be known. */
static bool read_request(const Wait *wait, FileLock *request)
{
    const Descriptor *file = awaited_file(wait);
    const Call *call = &wait->call;
    *request = (FileLock){.is_flock = call_role(call) == CALL_FLOCK,
                          .exclusive = call->arguments[1] & LOCK_EX,
                          .last = INT64_MAX};
    if (request->is_flock)
        return true;
    struct flock range;
    char info[128];
    const Mappings *mappings = wait->thread->process->mappings;
    if (!mappings || mappings->is_32_bit ||
        memory_read(wait->thread->task, call->arguments[2], &range, sizeof range) != sizeof range ||
        range.l_whence == SEEK_END)
        return false;
    uint64_t start = range.l_start;
    if (range.l_whence == SEEK_CUR &&
        descriptor_read_info(wait->thread->task, file->fd, info, sizeof info))
        start += procfs_field(info, "pos:", 10, 0);
    request->is_posix = call->arguments[1] == F_SETLKW;
    request->exclusive = range.l_type == F_WRLCK;
    request->first = (int64_t)(start + MIN(range.l_len, 0));
    if (range.l_len)
        request->last = (int64_t)(start + MAX(range.l_len, 0) - 1);
    return true;
}

static bool conflicts(const FileLock *held, const FileLock *request)
{
    return held->is_flock == request->is_flock && (held->exclusive || request->exclusive) &&
           held->first <= request->last && request->first <= held->last;
}

static bool holds_conflict(Process *process, const Wait *wait, const FileLock *request,
                           FileLock *held)
{
    const Descriptor *file = awaited_file(wait);
    descriptor_table_update(&process->descriptors, process_task(process));
    const GArray *table = process->descriptors.descriptors;
    bool is_own = process == wait->thread->process;
    for (guint i = 0; i < table->len; i++) {
        const Descriptor *each = &g_array_index(table, Descriptor, i);
        char info[4096];
        if (each->inode != file->inode || each->device != file->device ||
            !descriptor_read_info(process_task(process), each->fd, info, sizeof info))
            continue;
        for (const char *at = info; (at = strstr(at, "lock:")); at++) {
            if (!parse_lock(at + strlen("lock:"), held) || !conflicts(held, request))
                continue;
            bool is_the_waiters =
                held->is_posix ? request->is_posix : !request->is_posix && each->fd == file->fd;
            if (!is_own || !is_the_waiters)
                return true;
        }
    }
    return false;
}

/* /proc/locks has the file system's own device and inode, which stat() does not give on overlayfs
 * or btrfs. */
static void identify_as_listed(const Wait *wait, FileLock *request)
{
    const Descriptor *file = awaited_file(wait);
    char info[256] = "";
    descriptor_read_info(wait->thread->task, file->fd, info, sizeof info);
    request->inode = procfs_field(info, "ino:", 10, file->inode);
    request->device = file->device;
    g_autoptr(GArray) mounts = mounts_read(wait->thread->task);
    int mount_id = (int)procfs_field(info, "mnt_id:", 10, -1);
    for (guint i = 0; i < mounts->len; i++) {
        if (g_array_index(mounts, Mount, i).id == mount_id)
            request->device = g_array_index(mounts, Mount, i).device;
    }
}

/* Subvolumes of btrfs share a device, and reuse inodes. But the kernel lists each waiter, with an
 * arrow, after the lock that it waits for. An open file's request has no pid, and a network file
 * system's may not be listed: then the lock has to be the only one that fits. */
static int find_outside_pid(char **lines, const Wait *wait)
{
    FileLock request, held = {0}, waiting;
    if (!read_request(wait, &request))
        return 0;
    identify_as_listed(wait, &request);
    int own_pid = wait->thread->task.pid, found = 0;
    bool is_candidate = false;
    for (; *lines; lines++) {
        const char *arrow = strstr(*lines, "->");
        if (!arrow) {
            is_candidate = parse_lock(*lines, &held) && held.inode == request.inode &&
                           held.device == request.device && conflicts(&held, &request) &&
                           held.pid != own_pid;
            if (is_candidate)
                found = !found || found == held.pid ? held.pid : -1;
        } else if (is_candidate && parse_lock(arrow, &waiting) &&
                   waiting.pid == (request.is_flock || request.is_posix ? own_pid : -1)) {
            return held.pid;
        }
    }
    return found;
}

/* Reading /proc/locks holds up every file lock on the machine for a moment. So it is read once in
 * a wait, seldom, and for all waiters together. */
static void ask_kernel(const Target *target, KernelLocks *locks)
{
    int64_t began_ns = clock_now();
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/locks", &text, NULL, NULL);
    g_strfreev(locks->lines);
    *locks = (KernelLocks){g_strsplit(text ? text : "", "\n", -1), target->now_ns,
                           MAX(clock_ration(began_ns), began_ns + NS_PER_SECOND)};
}

static Blocker blocker_from_outsider(Target *target, const Wait *wait, Findings *found)
{
    KernelLocks *locks = kernel_locks_of(target);
    bool has_lasted = wait->since_ns < target->now_ns || target->serial == 1;
    if (!found->asked_kernel && has_lasted && target->now_ns >= locks->next_ns)
        ask_kernel(target, locks);
    if (!found->asked_kernel && locks->read_ns >= wait->since_ns) {
        found->asked_kernel = true;
        found->outside_pid = find_outside_pid(locks->lines, wait);
    }
    int pid = found->outside_pid;
    /* After a shell's "flock 9", whoever shares the open file holds what that command took. */
    if (pid > 0 && kill(pid, 0) != 0 && errno == ESRCH)
        pid = outsiders_find(target, awaited_file(wait), awaited_file(wait)->inode);
    if (pid > 0 && !target_find_process(target, pid))
        return (Blocker){.link = LINK_OUTSIDE, .outside_pid = pid};
    return (Blocker){.link = LINK_UNKNOWN};
}

static Process *find_holder(const Target *target, const Wait *wait, const FileLock *request)
{
    int last_pid = findings_of(wait->thread)->holder_pid;
    FileLock held;
    /* Jobs pile up behind a file lock by the hundred, so each cannot search all at every pause. */
    Process *holder = target_find_process(target, last_pid);
    if (holder && holds_conflict(holder, wait, request, &held))
        return holder;
    bool had_none = !last_pid && wait->since_ns < target->now_ns;
    holder = NULL;
    for (guint i = 0; i < target->processes->len; i++) {
        Process *process = target->processes->pdata[i];
        if ((had_none && !process->touched->len && !process->descriptors.outdated) ||
            !holds_conflict(process, wait, request, &held))
            continue;
        /* A child shares its parent's flock. The one that took it is the better answer. */
        if (held.pid == process->pid)
            return process;
        holder = holder ? holder : process;
    }
    return holder;
}

Blocker file_locks_resolve(Target *target, const Wait *wait)
{
    FileLock request;
    if (!awaited_file(wait)->inode || !read_request(wait, &request))
        return (Blocker){.link = LINK_UNKNOWN};
    Findings *found = findings_of(wait->thread);
    if (found->since_ns != wait->since_ns)
        *found = (Findings){.since_ns = wait->since_ns};
    const Process *holder = find_holder(target, wait, &request);
    found->holder_pid = holder ? holder->pid : 0;
    if (!holder)
        return blocker_from_outsider(target, wait, found);
    Blocker blocker = process_as_blocker(holder);
    /* Which of its own siblings has it is recorded nowhere. */
    return holder == wait->thread->process && blocker.link == LINK_PROCESS
               ? (Blocker){.link = LINK_UNKNOWN}
               : blocker;
}
