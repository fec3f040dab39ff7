/* The processes and threads being sampled, as the pause thread knows them. The fields are what its
 * modules tell each other; each keeps the rest in a state of its own. */
#pragma once

#include "sampler/capture/freeze_mode.h"
#include "sampler/capture/state.h"
#include "sampler/capture/stop/freezer.h"
#include "sampler/linux/backlog.h"
#include "sampler/linux/descriptors.h"
#include "sampler/linux/sockets/sockets.h"
#include "sampler/snapshot/batch.h"

typedef struct Process Process;

typedef struct {
    Process *process;
    Task task;
    int inner_tid;
    uint32_t id;  /* 0 until the worker has been told of it */
    bool is_seat; /* see seats.h */
    StackHints *hints;
    Schedstat counters;
    ProcStat stat;             /* state 0 until first read */
    uint64_t settled_arrivals; /* until the counter passes this, it has not run */
    int64_t ran_ns;            /* when it was last seen to have run */
    unsigned wakes;
    int64_t stops; /* of ours, each of which the kernel counts as a wait */
    bool settled;  /* off the CPU, and the worker has its sample */
    bool was_running;
    bool recent; /* read at every pause */
    bool gone;

    /* This pause. */
    uint64_t looked_at;
    Snapshot *snapshot;
    bool touched;
    bool ran;

    State *for_life, *until_exec, *while_recent;
} Thread;

struct Process {
    int pid;
    int inner_pid;
    int parent;
    uint32_t id; /* 0 until the worker has been told of it */
    int64_t started_ns;
    clockid_t clock; /* 0 if it has none that agrees with its threads' counters */
    bool is_nested;
    bool ended;
    bool denied;
    bool is_frozen; /* by its cgroup */
    GPtrArray *threads;
    GPtrArray *recent;
    GPtrArray *seats; /* of Thread */
    Mappings *mappings;
    bool wants_mappings;
    DescriptorTable descriptors;

    /* This pause. */
    GPtrArray *touched;
    bool lost_thread;
    bool execed;

    State *for_life, *until_exec;
};

typedef struct {
    FreezeMode freeze;
    FrameMode frames;
    bool children;
    bool whole_arguments;
    bool is_dump;
    const GPtrArray *followed; /* the names of processes to take in as they appear; or NULL */
    const char *cgroup;        /* the folder of one whose processes are taken in; or NULL */
    int first_pid;
    int launched_pid;       /* or 0 */
    const Backlog *backlog; /* of a launch; or NULL */
    int64_t interval_ns;
} TargetOptions;

typedef struct {
    TargetOptions options;
    bool has_schedstat;
    int64_t boot_origin_ns; /* when sampling began, on CLOCK_BOOTTIME */
    int64_t launched_ns;    /* when the command was started, as /proc gives it; or 0 */
    GPtrArray *processes;
    uint64_t generation;     /* changes with the set of processes */
    uint64_t thread_lost_at; /* a serial */
    unsigned announced;      /* live threads that the worker knows */
    Freezer *freezer;
    Sockets *sockets;
    int followed_tid;   /* whose core the sampler keeps to, or 0 */
    atomic_bool hinted; /* the worker has set a hint that asks for a new reading */

    /* This pause. */
    Batch *batch;
    uint64_t serial;
    int64_t now_ns;
    int64_t before_ns; /* when the last began, or the launch; what is new has happened since */
    int64_t weight_ns; /* that it is due to have */
    int cpu;           /* on which the sampler woke */
    int64_t waited_ns; /* for stops, with nothing held meanwhile */
    bool after_gap;    /* what the counters gained since the last pause was not sampled */

    State *for_life;
} Target;

Target *target_new(const TargetOptions *options, const StopHandlers *handlers);
void target_free(Target *target);

/* Does nothing for a process that is known already, or has gone. */
void target_add_process(Target *target, int pid);
void target_remove_ended(Target *target, void (*before)(Target *target, Process *process));

/* Whether a process or thread with that start was there before sampling, or the command. */
static inline bool target_predates(const Target *target, int64_t started_ns)
{
    return started_ns < (target->launched_ns ?: target->boot_origin_ns);
}

Process *target_find_process(const Target *target, int pid);
Thread *target_find_thread(const Target *target, int tid);

/* By its id in the process's own PID namespace. */
Thread *process_find_thread(const Process *process, int inner_tid);

bool process_has_unknown_threads(Process *process);

/* Adds the threads that are new. */
void process_list_threads(Target *target, Process *process);

bool process_is_alive(Process *process);

/* Whether ProcStat.image is still that of the program which is known. */
bool process_has_image(const Process *process, uint64_t image);

/* Some live thread, through which the process's memory and descriptors can be read. */
Task process_task(const Process *process);

/* The process as something that is waited for: its thread, if it has only one. */
Blocker process_as_blocker(const Process *process);

/* After exec: it and its threads are new to the worker. */
void process_renew(Target *target, Process *process);

/* Frees the threads that have gone. */
void process_sweep(Process *process);

Thread *process_add_seat(Process *process);

/* It keeps its id. A seat is `settled` while it has a task. */
void seat_vacate(Target *target, Thread *seat);

void thread_set_recent(Thread *thread, bool recent);
void thread_set_gone(Target *target, Thread *thread);

/* The thread has news for this pause. It takes `snapshot`, which may be NULL. */
void thread_touch(Thread *thread, Snapshot *snapshot);

bool thread_read_counters(const Target *target, Thread *thread, Schedstat *counters);

/* False, and the thread is gone, if it has exited or its id now means another. */
bool thread_read_stat(Target *target, Thread *thread);
