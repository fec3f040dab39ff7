#include "sampler/capture/holders/file_locks.h"

#include "sampler/capture/holders/holders.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/memory.h"

#include <fcntl.h>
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
    uint64_t inode;
    int64_t first;
    int64_t last;
} FileLock;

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
        .inode = inode ? strtoull(inode + 1, NULL, 10) : 0,
        .first = strtoll(fields[FIRST], NULL, 10),
        .last = strcmp(fields[LAST], "EOF") == 0 ? INT64_MAX : strtoll(fields[LAST], NULL, 10),
    };
    return lock->is_flock || lock->is_posix || strcmp(fields[TYPE], "OFDLCK") == 0;
}

static const Descriptor *awaited_file(const Thread *waiter)
{
    return &g_array_index(waiter->wait.descriptors, Descriptor, 0);
}

/* False if its range cannot be known. */
static bool read_request(const Thread *waiter, FileLock *request)
{
    const Descriptor *file = awaited_file(waiter);
    const Call *call = &waiter->wait.call;
    *request = (FileLock){.is_flock = call_role(call) == CALL_FLOCK,
                          .exclusive = call->arguments[1] & LOCK_EX,
                          .inode = file->inode,
                          .last = INT64_MAX};
    if (request->is_flock)
        return true;
    struct flock range;
    char info[128];
    const Mappings *mappings = waiter->process->mappings;
    if (!mappings || mappings->is_32_bit ||
        memory_read(waiter->task, call->arguments[2], &range, sizeof range) != sizeof range ||
        range.l_whence == SEEK_END)
        return false;
    uint64_t start = range.l_start;
    if (range.l_whence == SEEK_CUR &&
        descriptor_read_info(waiter->task, file->fd, info, sizeof info))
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

static bool holds_conflict(Process *process, const Thread *waiter, const FileLock *request,
                           FileLock *held)
{
    const Descriptor *file = awaited_file(waiter);
    descriptor_table_update(&process->descriptors, process_task(process));
    const GArray *table = process->descriptors.descriptors;
    bool is_own = process == waiter->process;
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

static int find_outside_pid(char **lines, const Thread *waiter)
{
    FileLock request;
    FileLock held;
    if (!read_request(waiter, &request))
        return 0;
    for (; *lines; lines++) {
        if (parse_lock(*lines, &held) && held.inode == request.inode &&
            conflicts(&held, &request) && held.pid != waiter->task.pid)
            return held.pid;
    }
    return 0;
}

/* Reading /proc/locks holds up every file lock on the machine for a moment. So it is read once in
 * a wait, seldom, and for all waiters together. */
static void ask_kernel(Target *target)
{
    int64_t began_ns = clock_now();
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/locks", &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    GHashTableIter waiters;
    void *each;
    g_hash_table_iter_init(&waiters, target->waiters);
    while (g_hash_table_iter_next(&waiters, &each, NULL)) {
        Thread *waiter = each;
        if (!file_locks_is_wait(&waiter->wait.call))
            continue;
        waiter->wait.asked_kernel = true;
        waiter->wait.outside_pid = find_outside_pid(lines, waiter);
    }
    target->next_kernel_locks_ns = MAX(clock_ration(began_ns), began_ns + NS_PER_SECOND);
}

static Claim claim_outsider(Target *target, const Wait *wait)
{
    if (!wait->asked_kernel && wait->since_ns < target->now_ns &&
        target->now_ns >= target->next_kernel_locks_ns)
        ask_kernel(target);
    if (wait->outside_pid > 0 && !target_find_process(target, wait->outside_pid))
        return (Claim){.link = LINK_OUTSIDE, .outside_pid = wait->outside_pid};
    return (Claim){.link = LINK_UNKNOWN};
}

static Process *find_holder(const Target *target, const Thread *waiter, const FileLock *request)
{
    const Wait *wait = &waiter->wait;
    FileLock held;
    /* Jobs pile up behind a file lock by the hundred, so each cannot search all at every pause. */
    Process *holder = target_find_process(target, wait->holder_pid);
    if (holder && holds_conflict(holder, waiter, request, &held))
        return holder;
    bool had_none = !wait->holder_pid && wait->since_ns < target->now_ns;
    holder = NULL;
    for (guint i = 0; i < target->processes->len; i++) {
        Process *process = target->processes->pdata[i];
        if ((had_none && !process->touched->len && !process->descriptors.outdated) ||
            !holds_conflict(process, waiter, request, &held))
            continue;
        /* A child shares its parent's flock. The one that took it is the better answer. */
        if (held.pid == process->pid)
            return process;
        holder = holder ? holder : process;
    }
    return holder;
}

Claim file_locks_resolve(Target *target, Thread *waiter)
{
    FileLock request;
    if (!read_request(waiter, &request))
        return (Claim){.link = LINK_UNKNOWN};
    const Process *holder = find_holder(target, waiter, &request);
    waiter->wait.holder_pid = holder ? holder->pid : 0;
    if (!holder)
        return claim_outsider(target, &waiter->wait);
    Claim claim = holders_claim_process(holder);
    /* Which of its own siblings has it is recorded nowhere. */
    return holder == waiter->process && claim.link == LINK_PROCESS ? (Claim){.link = LINK_UNKNOWN}
                                                                   : claim;
}
