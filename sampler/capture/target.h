/* The processes and threads being sampled, as the pause thread knows them. */
#pragma once

#include "sampler/capture/freeze_mode.h"
#include "sampler/capture/stop/freezer.h"
#include "sampler/capture/stop/live_walk.h"
#include "sampler/capture/wait_facts.h"
#include "sampler/linux/cgroup.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/maps.h"
#include "sampler/linux/perf.h"
#include "sampler/linux/sockets.h"
#include "sampler/snapshot/batch.h"

enum {
    MAX_THREADS = 100000
};

typedef struct Process Process;

/* Why stopping a thread might harm it. See hazard.c. */
typedef struct {
    bool for_good;
    bool watched;
    int64_t until_ns;
    unsigned reissues;
    uint64_t written;
    uint64_t writes;
} Hazard;

/* How much a thread blocks and runs, measured from a mark. See placement.c. */
typedef struct {
    int64_t marked_ns; /* on CLOCK_BOOTTIME; 0 stands for the thread's start */
    int64_t stops;
    int64_t waits; /* these two leave out what our stops caused */
    int64_t switches;
    int64_t cpu_ns;
    bool is_worth_following;
    bool landed_on_call; /* a stop did, since the last pause */
} Habits;

/* A wait that has a holder, who can change while the waiter sleeps on. See holders.c. */
typedef struct {
    Call call;
    GArray *descriptors;
    int64_t since_ns;
    int64_t resolved_ns;
    uint64_t resolved_generation;
    int holder_pid; /* of a file lock, at the last pause */
    int outside_pid;
    bool asked_kernel;
} Wait;

/* Where a thread was last seen blocked. It is still there while its counter stands at `arrivals`.
 */
typedef struct {
    ProcSyscall call;
    uint64_t arrivals;
} LastBlock;

typedef struct {
    Process *process;
    Task task;
    int inner_tid;
    uint32_t id; /* 0 until the worker has been told of it */
    char announced_name[THREAD_NAME_MAX];
    StackHints *hints;
    struct {
        ProcFile counters, syscall, stat, io, children;
    } files;
    EpollMemory epoll;

    Schedstat counters;
    ProcStat stat; /* state 0 until first read */
    Usage reported;
    bool settled;              /* off the CPU, and the worker has its sample */
    uint64_t settled_arrivals; /* until the counter passes this, it has not run */
    LastBlock last_block;
    int64_t ran_ns; /* when it was last seen to have run */
    unsigned wakes;
    MemoryRange copied; /* of its stack, at its last stops */
    bool was_running;
    bool stopped_promptly; /* the last time, so it probably has a CPU to itself */
    bool recent;           /* read at every pause */
    bool gone;

    /* This pause. */
    uint64_t looked_at;
    Snapshot *snapshot;
    bool touched;
    bool ran;

    Hazard hazard;
    Habits habits;
    PerfRing *perf;
    Wait wait;
    Claim claim;
} Thread;

/* What the pauses have seen of a process since a reading of its clock. See brief_threads.c. */
typedef struct {
    int64_t opened_ns;
    int64_t opening_cpu_ns;
    int64_t cpu_ns; /* these two are of the threads that were read */
    int64_t queued_ns;
    uint64_t pauses;
    uint64_t running; /* samples */
} Ledger;

struct Process {
    int pid;
    int inner_pid;
    int parent;
    uint32_t id; /* 0 until the worker has been told of it */
    bool is_nested;
    bool zombie_leader;
    bool ended;
    bool denied;
    int64_t started_ns;
    uint64_t image;

    GPtrArray *threads;
    GPtrArray *recent;
    GHashTable *by_inner_tid;
    ProcFile stat; /* open, it fails once the process has gone, whoever has the pid by then */
    ProcFile task_folder;
    ProcFile status;
    int status_tid;

    Mappings *mappings;
    int64_t next_mappings_ns;
    Ration stale_mappings;
    GHashTable *large_epolls;
    bool wants_mappings;
    uint64_t faults_when_checked; /* its one active thread, and that one's count */
    LiveWalker *live_walker;
    DescriptorTable descriptors;
    GHashTable *locks;  /* address -> Lock; see locks.c */
    GPtrArray *watched; /* the few of them that are read while a thread is frozen */
    bool shares_locks;

    /* For skipping long sleepers; see scan.c. */
    clockid_t clock;
    bool has_clock;
    int64_t sleepers_cpu_ns;
    int64_t scan_until_ns;
    int64_t unchecked_until_ns;

    Ledger ledger;
    bool has_brief_threads;

    /* This pause. */
    GPtrArray *touched;
    bool lost_thread;
    bool execed;
};

typedef struct {
    FreezeMode freeze;
    bool children;
    int first_pid;
    int launched_pid; /* or 0 */
    int64_t interval_ns;
} TargetOptions;

typedef struct {
    TargetOptions options;
    bool has_schedstat;
    bool has_children_files;
    bool perf_denied;
    int64_t boot_origin_ns; /* when sampling began, on CLOCK_BOOTTIME */

    GPtrArray *processes;
    GHashTable *by_pid;
    GHashTable *by_tid;
    GHashTable *waiters;     /* a set of Thread with a Wait */
    uint64_t generation;     /* changes with the set of processes */
    uint64_t thread_lost_at; /* a serial */
    uint32_t process_ids;
    uint32_t thread_ids;
    unsigned announced; /* live threads that the worker knows */
    ModuleStore *modules;
    Sockets *sockets;
    Freezer *freezer;
    Cgroup *cgroup;
    atomic_bool hinted; /* the worker has set a hint that asks for a new reading */
    ProcFile own_children;
    int64_t next_children_ns;
    int64_t next_kernel_locks_ns;
    bool shares_locks; /* some process does */

    /* This pause. */
    Batch *batch;
    uint64_t serial;
    int64_t now_ns;
    int64_t waited_ns; /* for stops, with nothing held meanwhile */
    int64_t throttled_ns;
    bool after_gap; /* what the counters gained since the last pause was not sampled */
} Target;

Target *target_new(const TargetOptions *options);
void target_free(Target *target);

/* Does nothing for a process that is known already, or has gone. */
void target_add_process(Target *target, int pid);
void target_remove_process(Target *target, guint index);

Process *target_find_process(const Target *target, int pid);
Thread *target_find_thread(const Target *target, int tid);

/* Adds the threads that are new. */
void process_list_threads(Target *target, Process *process);

bool process_is_alive(Process *process);

/* Some live thread, through which the process's memory and descriptors can be read. */
Task process_task(const Process *process);

/* False if they could not be read whole, for now. */
bool process_read_mappings(Target *target, Process *process);

/* After exec: it and its threads are new to the worker. */
void process_renew(Target *target, Process *process);

/* Frees the threads that have gone. */
void process_sweep(Target *target, Process *process);

void thread_set_recent(Thread *thread, bool recent);
void thread_set_gone(Target *target, Thread *thread);

/* The thread has news for this pause. It takes `snapshot`, which may be NULL. */
void thread_touch(Thread *thread, Snapshot *snapshot);

bool thread_read_counters(const Target *target, Thread *thread, Schedstat *counters);

/* False, and the thread is gone, if it has exited or its id now means another. */
bool thread_read_stat(Target *target, Thread *thread);
