#include "sampler/linux/procfs.h"

#include "profile/sample.h"
#include "sampler/linux/guard.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    SPARE_DESCRIPTORS = 32, /* for output, debug files and single reads */
    MAX_KEPT_DESCRIPTORS = 32768,
};

static atomic_long descriptors_left;

void procfs_reserve_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, MAX_KEPT_DESCRIPTORS));
    setrlimit(RLIMIT_NOFILE, &limit);
    int usable = (int)MIN(limit.rlim_cur, MAX_KEPT_DESCRIPTORS);
    int highest = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, usable - 1);
    if (highest >= 0)
        close(highest);
    descriptors_left = usable - SPARE_DESCRIPTORS;
}

bool procfs_take_descriptor(void)
{
    if (descriptors_left <= 0)
        return false;
    descriptors_left--;
    return true;
}

void procfs_return_descriptor(void)
{
    descriptors_left++;
}

void proc_file_close(ProcFile *file)
{
    if (!file->fd_plus_one)
        return;
    close(file->fd_plus_one - 1);
    file->fd_plus_one = 0;
    procfs_return_descriptor();
}

void procfs_path(char path[PROC_PATH_MAX], Task task, const char *name)
{
    g_snprintf(path, PROC_PATH_MAX, "/proc/%d/task/%d/%s", task.pid, task.tid, name);
}

bool procfs_read(Task task, const char *name, ProcFile *file, char *text, size_t size)
{
    int kept = file ? file->fd_plus_one - 1 : -1;
    text[0] = '\0';
    if (!guard_enter(GUARD_PROC, task.pid))
        return false;
    int fd = kept;
    if (fd < 0) {
        char path[PROC_PATH_MAX];
        procfs_path(path, task, name);
        fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    ssize_t length = fd < 0 ? -1 : pread(fd, text, size - 1, 0);
    int cause = errno;
    guard_leave();
    if (kept < 0 && fd >= 0) {
        if (file && length >= 0 && procfs_take_descriptor())
            file->fd_plus_one = fd + 1;
        else
            close(fd);
    }
    text[MAX(length, 0)] = '\0';
    errno = cause;
    return length >= 0;
}

char *procfs_read_whole(Task task, const char *name)
{
    char path[PROC_PATH_MAX];
    procfs_path(path, task, name);
    char *text = NULL;
    if (!guard_enter(GUARD_PROC, task.pid))
        return NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    guard_leave();
    return text;
}

static char *read_link_at(int pid, int folder, const char *path)
{
    char target[PATH_MAX];
    if (!guard_enter(GUARD_PROC, pid))
        return NULL;
    ssize_t length = readlinkat(folder, path, target, sizeof target);
    guard_leave();
    return length < 0 ? NULL : g_strndup(target, length);
}

char *procfs_read_link(Task task, const char *name)
{
    char path[PROC_PATH_MAX];
    procfs_path(path, task, name);
    return read_link_at(task.pid, AT_FDCWD, path);
}

char *procfs_read_link_again(Task task, ProcFile *folder, const char *name)
{
    if (!folder->fd_plus_one && procfs_take_descriptor()) {
        char path[PROC_PATH_MAX];
        procfs_path(path, task, "");
        if (!(folder->fd_plus_one = open(path, O_PATH | O_CLOEXEC) + 1))
            procfs_return_descriptor();
    }
    return folder->fd_plus_one ? read_link_at(task.pid, folder->fd_plus_one - 1, name)
                               : procfs_read_link(task, name);
}

GArray *procfs_list_numbers(int pid, const char *path, guint limit)
{
    if (!guard_enter(GUARD_PROC, pid))
        return NULL;
    DIR *folder = opendir(path);
    GArray *numbers = folder ? g_array_new(false, false, sizeof(int)) : NULL;
    for (struct dirent *entry; folder && numbers->len < limit && (entry = readdir(folder));) {
        int number = (int)strtol(entry->d_name, NULL, 10);
        if (g_ascii_isdigit(entry->d_name[0]))
            g_array_append_val(numbers, number);
    }
    if (folder)
        closedir(folder);
    guard_leave();
    return numbers;
}

unsigned procfs_count_threads(int pid, ProcFile *file)
{
    char path[PROC_PATH_MAX] = "";
    struct stat folder;
    bool is_open = file && file->fd_plus_one;
    if (!is_open)
        g_snprintf(path, sizeof path, "/proc/%d/task", pid);
    if (file && !is_open && procfs_take_descriptor() &&
        !(file->fd_plus_one = open(path, O_PATH | O_CLOEXEC) + 1))
        procfs_return_descriptor();
    int failed = is_open ? fstat(file->fd_plus_one - 1, &folder) : stat(path, &folder);
    return !failed && folder.st_nlink > 2 ? folder.st_nlink - 2 : 0;
}

static const char *find_field(const char *text, const char *label)
{
    for (const char *at = text; (at = strstr(at, label)); at++) {
        if (at == text || at[-1] == '\n')
            return at + strlen(label);
    }
    return NULL;
}

uint64_t procfs_field(const char *text, const char *label, int base, uint64_t fallback)
{
    const char *value = find_field(text, label);
    return value ? strtoull(value, NULL, base) : fallback;
}

uint64_t procfs_parse_device(const char *text, int base)
{
    char *colon;
    unsigned major = strtoul(text, &colon, base);
    return *colon == ':' ? makedev(major, strtoul(colon + 1, NULL, base)) : 0;
}

int procfs_split(char *line, char **fields, int count)
{
    int found = 0;
    while (found < count && line && *(line += strspn(line, " "))) {
        fields[found] = found + 1 < count ? strsep(&line, " ") : line;
        found++;
    }
    return found;
}

static void parse_schedstat(char *text, Schedstat *schedstat)
{
    schedstat->cpu_ns = strtoll(text, &text, 10);
    schedstat->queued_ns = strtoll(text, &text, 10);
    schedstat->arrivals = strtoull(text, NULL, 10);
}

bool procfs_has_schedstat(void)
{
    /* Kernels that have the file but do not keep the counters print zeros. Our parent has run. */
    g_autofree char *path = g_strdup_printf("/proc/%d/schedstat", getppid());
    g_autofree char *text = NULL;
    Schedstat own = {0};
    if (g_file_get_contents(path, &text, NULL, NULL))
        parse_schedstat(text, &own);
    return own.arrivals > 0;
}

bool procfs_read_schedstat(Task task, ProcFile *file, Schedstat *schedstat)
{
    char text[96];
    if (!procfs_read(task, "schedstat", file, text, sizeof text))
        return false;
    parse_schedstat(text, schedstat);
    return true;
}

/* `status` lists every group of the user, and masks of CPUs and memory nodes. */
enum {
    STATUS_MAX = 16384
};

bool procfs_read_switches(Task task, ProcFile *file, Schedstat *schedstat)
{
    char text[STATUS_MAX];
    if (!procfs_read(task, "status", file, text, sizeof text))
        return false;
    *schedstat = (Schedstat){.arrivals = procfs_field(text, "voluntary_ctxt_switches:", 10, 0) +
                                         procfs_field(text, "nonvoluntary_ctxt_switches:", 10, 0)};
    return true;
}

bool procfs_read_syscall(Task task, ProcFile *file, ProcSyscall *call)
{
    char text[256];
    if (!procfs_read(task, "syscall", file, text, sizeof text))
        return false;
    *call = (ProcSyscall){.running = text[0] == 'r'};
    if (call->running)
        return true;
    char *at;
    call->number = strtol(text, &at, 10);
    for (int i = 0; call->number >= 0 && i < CALL_ARGUMENTS; i++)
        call->arguments[i] = strtoull(at, &at, 16);
    call->sp = strtoull(at, &at, 16);
    call->pc = strtoull(at, NULL, 16);
    return true;
}

bool procfs_parse_stat(const char *text, ProcStat *stat)
{
    enum {
        PARENT = 4,
        GROUP = 5,
        FOREGROUND = 8,
        FLAGS = 9,
        MINOR_FAULTS = 10,
        CHILDREN_MINOR_FAULTS = 11,
        MAJOR_FAULTS = 12,
        USER = 14,
        SYSTEM = 15,
        CHILDREN_USER = 16,
        CHILDREN_SYSTEM = 17,
        STARTED = 22,
        CODE = 26,
        CPU = 39
    };
    enum {
        CODE_END = CODE + 1,
        STACK = CODE + 2
    };
    /* The name may hold anything, ")" included, but nothing after it does. */
    const char *open = strchr(text, '(');
    char *at = (char *)strrchr(text, ')');
    if (!open || !at || at < open || !at[1] || !at[2])
        return false;
    g_strlcpy(stat->name, open + 1, MIN((size_t)(at - open), sizeof stat->name));
    stat->state = at[2];
    at += 3;
    uint64_t fields[CPU + 1];
    for (int field = PARENT; field <= CPU; field++)
        fields[field] = strtoull(at, &at, 10);
    int64_t tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    stat->parent = (int)fields[PARENT];
    stat->is_in_background = (int)fields[FOREGROUND] > 0 && fields[FOREGROUND] != fields[GROUP];
    stat->flags = fields[FLAGS];
    stat->faults = fields[MINOR_FAULTS] + fields[MAJOR_FAULTS];
    stat->major_faults = fields[MAJOR_FAULTS];
    stat->children_faults = fields[CHILDREN_MINOR_FAULTS];
    stat->cpu = (int)fields[CPU];
    stat->user_ns = (int64_t)fields[USER] * tick_ns;
    stat->system_ns = (int64_t)fields[SYSTEM] * tick_ns;
    stat->children_ns = (int64_t)(fields[CHILDREN_USER] + fields[CHILDREN_SYSTEM]) * tick_ns;
    stat->started_ns = (int64_t)fields[STARTED] * tick_ns;
    bool loaded = fields[CODE] && fields[CODE_END];
    stat->image = loaded ? fields[CODE] + 3 * fields[CODE_END] + 7 * fields[STACK] : 0;
    return true;
}

bool procfs_read_stat(Task task, ProcFile *file, ProcStat *stat)
{
    char text[1024];
    if (!procfs_read(task, "stat", file, text, sizeof text))
        return false;
    errno = ESRCH;
    return procfs_parse_stat(text, stat);
}

bool procfs_read_status(Task task, ProcFile *file, ProcStatus *status)
{
    char text[STATUS_MAX];
    if (!procfs_read(task, "status", file, text, sizeof text))
        return false;
    *status = (ProcStatus){
        .pid = (int)procfs_field(text, "Tgid:", 10, task.pid),
        .inner_tid = task.tid,
        .is_running = strstr(text, "\nState:\tR"),
        .tracer = (int)procfs_field(text, "TracerPid:", 10, 0),
        .uid = procfs_field(text, "Uid:", 10, 0),
        .blocks = procfs_field(text, "voluntary_ctxt_switches:", 10, 0),
        .code_kb = procfs_field(text, "VmExe:", 10, 0) + procfs_field(text, "VmLib:", 10, 0),
    };
    char *at = (char *)find_field(text, "NSpid:");
    for (int level = 0; at && *at == '\t' && g_ascii_isdigit(at[1]); level++) {
        status->inner_tid = (int)strtol(at, &at, 10);
        status->is_nested = level > 0;
    }
    return true;
}

bool procfs_read_signals(Task task, ProcSignals *signals)
{
    const uint64_t by_default = PROC_SIGNAL_BIT(SIGCHLD) | PROC_SIGNAL_BIT(SIGCONT) |
                                PROC_SIGNAL_BIT(SIGURG) | PROC_SIGNAL_BIT(SIGWINCH);
    char text[STATUS_MAX];
    if (!procfs_read(task, "status", NULL, text, sizeof text))
        return false;
    *signals = (ProcSignals){
        .pending = procfs_field(text, "SigPnd:", 16, 0) | procfs_field(text, "ShdPnd:", 16, 0),
        .blocked = procfs_field(text, "SigBlk:", 16, 0),
        .caught = procfs_field(text, "SigCgt:", 16, 0),
        .ignored = procfs_field(text, "SigIgn:", 16, 0),
    };
    signals->ignored |= by_default & ~signals->caught;
    return true;
}

bool procfs_ignores_signal(Task task, int number)
{
    ProcSignals signals;
    return procfs_read_signals(task, &signals) && signals.ignored & PROC_SIGNAL_BIT(number);
}

Task procfs_find_live_thread(int pid)
{
    char path[PROC_PATH_MAX];
    ProcStat leader;
    g_snprintf(path, sizeof path, "/proc/%d/task", pid);
    bool has_exited = procfs_read_stat((Task){pid, pid}, NULL, &leader) && leader.state == 'Z';
    g_autoptr(GArray) tids = has_exited ? procfs_list_numbers(pid, path, 2) : NULL;
    return (Task){pid, tids && tids->len == 2 ? g_array_index(tids, int, 1) : pid};
}

bool procfs_has_seccomp(Task task)
{
    char text[STATUS_MAX];
    return !procfs_read(task, "status", NULL, text, sizeof text) ||
           procfs_field(text, "Seccomp:", 10, 0);
}
