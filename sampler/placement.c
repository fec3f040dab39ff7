#include "sampler/placement.h"

#include "sampler/clock.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The one misplaced stop that renews it is then at most half a point of error. */
enum {
    FOLLOWED_PAUSES = 200
};

/* With several such threads one core is as good as another, and a move costs as much as a pause. */
enum {
    TURN_PAUSES = 25,
    MAX_MOVES = 4
};

/* The kernel's struct sched_attr, which glibc declares only from 2.41 on. */
typedef struct {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns;
    uint64_t deadline_ns;
    uint64_t period_ns;
} SchedulerAttributes;

void placement_begin(Placement *placement)
{
    *placement = (Placement){.cpu = -1};
    sched_getaffinity(0, sizeof placement->allowed, &placement->allowed);
    prctl(PR_SET_TIMERSLACK, 1UL);
    /* With the shortest slice (Linux 6.12 on) it preempts a busy thread as it wakes. Otherwise it
     * would tend to run, and so to look, just when that thread blocks. */
    SchedulerAttributes attributes = {.size = sizeof attributes,
                                      .policy = SCHED_OTHER,
                                      .nice = getpriority(PRIO_PROCESS, 0),
                                      .slice_ns = 100 * NS_PER_US};
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/* A wait that ends while we have the thread's core leaves it runnable, and so it looks busy. That
 * error is its rate of blocking times our delay of about 100 us: a point for this many a second. */
static bool blocks_often(Thread *thread)
{
    const int64_t often = 100;
    Blocking *mark = &thread->blocking;
    int64_t now_ns = clock_read(CLOCK_BOOTTIME);
    int64_t elapsed_ns = now_ns - MAX(mark->marked_ns, thread->stat.started_ns);
    ProcStatus status;
    if ((mark->marked_ns && elapsed_ns < 100 * NS_PER_MS) ||
        !procfs_read_status(thread->task, NULL, &status))
        return mark->is_often;
    int64_t blocks = (int64_t)status.blocks - mark->stops;
    /* One more is allowed for, since the count of a new thread is so small. */
    mark->is_often = blocks - mark->blocks > 1 + elapsed_ns / (NS_PER_SECOND / often);
    mark->blocks = blocks;
    mark->marked_ns = now_ns;
    return mark->is_often;
}

void placement_note_stop(Target *target, Thread *thread, bool landed_on_call)
{
    thread->blocking.stops++;
    if (!landed_on_call)
        return;
    bool is_followed = target->caller_tid == thread->task.tid;
    if (blocks_often(thread)) {
        target->caller_tid = is_followed ? 0 : target->caller_tid;
        return;
    }
    if (target->caller_tid && !is_followed)
        target->caller_changed_at = target->serial;
    target->caller_tid = thread->task.tid;
    target->caller_seen_at = target->serial;
}

/* A stop that is asked for from another core takes microseconds to arrive, and a thread that ends a
 * system call meanwhile stops there: a call with 2% of the time can get half of the samples. Our
 * own timer on its core interrupts it wherever it is. */
static Thread *thread_to_follow(const Target *target)
{
    bool is_recent = target->serial - target->caller_seen_at <= FOLLOWED_PAUSES;
    return is_recent ? target_find_thread(target, target->caller_tid) : NULL;
}

static void move_to(Placement *placement, int cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(MAX(cpu, 0), &only);
    sched_setaffinity(0, sizeof only, cpu < 0 ? &placement->allowed : &only);
    placement->cpu = cpu;
}

void placement_update(Placement *placement, Target *target)
{
    bool has_rivals =
        target->caller_changed_at && target->serial - target->caller_changed_at < TURN_PAUSES;
    if (has_rivals && target->serial - placement->moved_at < TURN_PAUSES)
        return;
    Thread *thread = thread_to_follow(target);
    ProcStat stat = thread ? thread->stat : (ProcStat){0};
    /* The core that we leave is idle, and often takes the thread from under us. */
    for (int move = 0; move < MAX_MOVES; move++) {
        int cpu = thread && CPU_ISSET(stat.cpu, &placement->allowed) ? stat.cpu : -1;
        if (cpu == placement->cpu)
            return;
        move_to(placement, cpu);
        placement->moved_at = target->serial;
        if (!thread || !procfs_read_stat(thread->task, &thread->files.stat, &stat))
            return;
    }
}
