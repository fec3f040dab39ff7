#include "sampler/capture/placement.h"

#include "sampler/linux/clock.h"
#include "sampler/linux/priority.h"

/* The one misplaced stop that renews it is then at most half a point of error. */
enum {
    FOLLOWED_PAUSES = 200
};

/* A move costs as much as a pause, so only a single followed thread is worth one each time. */
enum {
    TURN_PAUSES = 25,
    MAX_MOVES = 4
};

/* How much a thread blocks and runs, measured from a mark. */
typedef struct {
    int64_t marked_ns; /* on CLOCK_BOOTTIME; 0 stands for the thread's start */
    int64_t stops;
    int64_t waits; /* these two leave out what our stops caused */
    int64_t switches;
    int64_t cpu_ns;
    bool is_worth_following;
    bool landed_on_call; /* a stop did, since the last pause */
} Activity;

DEFINE_STATE(Activity, activity_of, Thread, for_life, NULL)

void placement_begin(Placement *placement)
{
    *placement = (Placement){0};
    sched_getaffinity(0, sizeof placement->allowed, &placement->allowed);
    placement->cpus = placement->allowed;
    priority_hasten();
}

/* Sharing its core has a price. A wait that ends meanwhile leaves the thread runnable, so it looks
 * busy: about a point of error for each 100 waits a second. One that is switched out far more often
 * than time slices end has partners there, whose work we would delay. */
static bool is_worth_following(Thread *thread)
{
    const int64_t wait_period_ns = 10 * NS_PER_MS, switch_period_ns = 2 * NS_PER_MS;
    const int64_t switches_per_stop = 3;
    /* It must run enough to hold a twentieth of the active samples, or half the time. */
    double least_cpu = MIN(0.05 * thread->process->recent->len, 0.5);
    Activity *mark = activity_of(thread);
    int64_t now_ns = clock_read(CLOCK_BOOTTIME);
    int64_t elapsed_ns = now_ns - MAX(mark->marked_ns, thread->stat.started_ns);
    ProcStatus status;
    if ((mark->marked_ns && elapsed_ns < 100 * NS_PER_MS) ||
        !procfs_read_status(thread->task, NULL, &status))
        return mark->is_worth_following;
    Activity now = {
        .marked_ns = now_ns,
        .stops = mark->stops,
        .waits = (int64_t)status.blocks - mark->stops,
        .switches = (int64_t)thread->counters.arrivals - switches_per_stop * mark->stops,
        .cpu_ns = MAX(thread->counters.cpu_ns, thread->stat.user_ns + thread->stat.system_ns),
    };
    /* One more is allowed for, since the counts of a new thread are so small. */
    now.is_worth_following = now.waits - mark->waits <= 1 + elapsed_ns / wait_period_ns &&
                             now.switches - mark->switches <= 1 + elapsed_ns / switch_period_ns &&
                             (double)(now.cpu_ns - mark->cpu_ns) > least_cpu * (double)elapsed_ns;
    *mark = now;
    return now.is_worth_following;
}

void placement_note_stop(Thread *thread, bool landed_on_call)
{
    activity_of(thread)->stops++;
    activity_of(thread)->landed_on_call |= landed_on_call;
}

static void consider_caller(Placement *placement, const Target *target, Thread *thread)
{
    bool is_followed = placement->caller_tid == thread->task.tid;
    activity_of(thread)->landed_on_call = false;
    if (!is_worth_following(thread)) {
        placement->caller_tid = is_followed ? 0 : placement->caller_tid;
        return;
    }
    if (placement->caller_tid && !is_followed)
        placement->caller_changed_at = target->serial;
    placement->caller_tid = thread->task.tid;
    placement->caller_seen_at = target->serial;
}

/* A stop that is asked for from another core takes microseconds to arrive, and a thread that ends a
 * system call meanwhile stops there: a call with 2% of the time can get half of the samples. Our
 * own timer on its core interrupts it wherever it is. */
static Thread *thread_to_follow(Placement *placement, const Target *target)
{
    for (guint p = 0; p < target->processes->len; p++) {
        const Process *process = target->processes->pdata[p];
        for (guint t = 0; t < process->recent->len; t++) {
            Thread *thread = process->recent->pdata[t];
            if (activity_of(thread)->landed_on_call)
                consider_caller(placement, target, thread);
        }
    }
    bool is_recent = target->serial - placement->caller_seen_at <= FOLLOWED_PAUSES;
    return is_recent ? target_find_thread(target, placement->caller_tid) : NULL;
}

static void move_to(Placement *placement, const Target *target, const cpu_set_t *cpus)
{
    placement->moved_at = target->serial;
    if (!CPU_EQUAL(cpus, &placement->cpus))
        sched_setaffinity(0, sizeof *cpus, cpus);
    placement->cpus = *cpus;
}

static void follow(Placement *placement, const Target *target, Thread *thread)
{
    ProcStat stat = thread->stat;
    /* The core that we leave is idle, and often takes the thread from under us. */
    for (int move = 0; move < MAX_MOVES && CPU_ISSET(stat.cpu, &placement->allowed); move++) {
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(stat.cpu, &only);
        if (CPU_EQUAL(&only, &placement->cpus))
            return;
        move_to(placement, target, &only);
        if (!procfs_read_stat(thread->task, NULL, &stat))
            return;
    }
}

/* The scheduler often keeps us beside the threads whose stops wake us, even when they are queueing
 * for their cores and another is free. */
static void keep_away(Placement *placement, const Target *target)
{
    cpu_set_t spare = placement->allowed;
    bool is_crowded = false;
    for (guint p = 0; p < target->processes->len; p++) {
        const Process *process = target->processes->pdata[p];
        for (guint t = 0; t < process->recent->len; t++) {
            const Thread *thread = process->recent->pdata[t];
            if (!thread->was_running)
                continue;
            is_crowded |= !CPU_ISSET(thread->stat.cpu, &spare);
            CPU_CLR(thread->stat.cpu, &spare);
        }
    }
    move_to(placement, target, is_crowded && CPU_COUNT(&spare) ? &spare : &placement->allowed);
}

void placement_update(Placement *placement, Target *target)
{
    Thread *thread = thread_to_follow(placement, target);
    bool has_rivals =
        placement->caller_changed_at && target->serial - placement->caller_changed_at < TURN_PAUSES;
    bool is_turn_over = target->serial - placement->moved_at >= TURN_PAUSES;
    if (thread && (is_turn_over || !has_rivals))
        follow(placement, target, thread);
    else if (!thread && is_turn_over)
        keep_away(placement, target);
}
