/* Reads the files of /proc/PID/task/TID. On failure errno says why. */
#pragma once

#include "sampler/arch/arch.h"
#include "sampler/snapshot/task.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A file that stays open between reads while descriptors last, which makes a read four times
 * cheaper. Zero is closed. Functions below take NULL for a single read. */
typedef struct {
    int fd_plus_one;
} ProcFile;

/* Raises the soft limit on descriptors, and sizes the table before there are threads: growing it
 * later waits for an RCU grace period, in the middle of a pause. */
void procfs_reserve_descriptors(void);

/* For other descriptors that are kept open. False when there are none to spare. */
bool procfs_take_descriptor(void);
void procfs_return_descriptor(void);

void proc_file_close(ProcFile *file);

enum {
    PROC_PATH_MAX = 96
};
void procfs_path(char path[PROC_PATH_MAX], Task task, const char *name);

/* The start of a file, NUL-terminated; empty on failure. */
bool procfs_read(Task task, const char *name, ProcFile *file, char *text, size_t size);

/* All of a file of any length, or NULL. */
char *procfs_read_whole(Task task, const char *name);

/* Where a link such as "exe" or "fd/3" points, or NULL. */
char *procfs_read_link(Task task, const char *name);

/* The same in a third of the time, through the thread's folder, which it keeps open. */
char *procfs_read_link_again(Task task, ProcFile *folder, const char *name);

/* The names in a folder that are numbers, as int, up to `limit` of them; or NULL. */
GArray *procfs_list_numbers(int pid, const char *path, guint limit);

/* Threads, a zombie leader included; 0 if the process has gone. */
unsigned procfs_count_threads(int pid, ProcFile *file);

/* The number after `label` at the start of a line, or `fallback`. */
uint64_t procfs_field(const char *text, const char *label, int base, uint64_t fallback);

/* From "MAJOR:MINOR". */
uint64_t procfs_parse_device(const char *text, int base);

/* Splits a line at its spaces, in place; the last field takes the rest. Gives how many it found. */
int procfs_split(char *line, char **fields, int count);

typedef struct {
    int64_t cpu_ns;
    int64_t queued_ns;
    uint64_t arrivals; /* on a CPU. No other counter proves that a thread has not run. */
} Schedstat;

bool procfs_has_schedstat(void);
bool procfs_read_schedstat(Task task, ProcFile *file, Schedstat *schedstat);

/* For kernels without schedstat: `arrivals` is the number of context switches. */
bool procfs_read_switches(Task task, ProcFile *file, Schedstat *schedstat);

bool procfs_read_syscall(Task task, ProcFile *file, ProcSyscall *call);

enum {
    TASK_EXITING = 0x4,
    TASK_IO_WORKER = 0x10,
    TASK_FORKED_WITHOUT_EXEC = 0x40,
    TASK_RECLAIMS = 0x800,
    TASK_USER_WORKER = 0x4000, /* io_uring's, vhost's and KVM's, from Linux 6.4 */
    TASK_KERNEL_THREAD = 0x200000,
};
typedef struct {
    char name[THREAD_NAME_MAX];
    char state;
    bool is_in_background; /* of its terminal */
    int parent;
    int cpu;
    unsigned flags;
    uint64_t faults;
    uint64_t major_faults;    /* those of them that waited for a disk */
    uint64_t children_faults; /* rises whenever the process reaps one */
    int64_t user_ns;
    int64_t system_ns;
    int64_t children_ns; /* the CPU time of those that the process has reaped */
    int64_t started_ns;  /* on CLOCK_BOOTTIME */
    uint64_t image;      /* changes at exec; 0 while exec or exit is under way */
} ProcStat;

bool procfs_parse_stat(const char *text, ProcStat *stat);
bool procfs_read_stat(Task task, ProcFile *file, ProcStat *stat);

typedef struct {
    int pid;
    int inner_tid; /* in its own PID namespace */
    int tracer;
    unsigned uid;
    bool is_running;
    bool is_nested;   /* in a PID namespace below ours */
    uint64_t code_kb; /* all executable mappings */
    uint64_t blocks;  /* voluntary context switches */
} ProcStatus;

bool procfs_read_status(Task task, ProcFile *file, ProcStatus *status);

#define PROC_SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))
typedef struct {
    uint64_t pending; /* for the thread, or for its process */
    uint64_t blocked;
    uint64_t caught;
    uint64_t ignored; /* by choice, or by default */
} ProcSignals;

bool procfs_read_signals(Task task, ProcSignals *signals);
bool procfs_ignores_signal(Task task, int number);

/* The leader, or another thread if that has exited: it then has no memory, mounts or cgroup. */
Task procfs_find_live_thread(int pid);

/* Also true if that cannot be read. */
bool procfs_has_seccomp(Task task);
