#include "sampler/capture/placement.h"

#include "profile/lists.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/priority.h"

enum {
    FOLLOWED_PAUSES = 200, /* after a thread's last stop at a call */
    TURN_PAUSES = 8,       /* a move costs as much as a pause */
    MAX_MOVES = 4
};

/* All of a pause's work is taken from the thread whose core we share. So on average, a pause may do
 * this much there. But some share of them must, or there would be nothing to weigh by. */
#define SHARED_PER_PAUSE_NS (300 * NS_PER_US)
#define LEAST_FOLLOWED 0.125

typedef enum {
    FOLLOW_NEVER,
    FOLLOW_AT_TIMES,
    FOLLOW_ALWAYS,
} Following;

/* How much a thread blocks and runs, measured from a mark. */
typedef struct {
    int64_t marked_ns; /* on CLOCK_BOOTTIME; 0 stands for the thread's start */
    int64_t waits;     /* these two leave out what our stops caused */
    int64_t switches;
    int64_t cpu_ns;
    Following following;
} Mark;

typedef struct {
    Mark mark;
    uint64_t called_at; /* these two are serials */
    uint64_t followed_at;
} Activity;

DEFINE_STATE(Activity, activity_of, Thread, for_life, NULL)

void placement_begin(Placement *placement)
{
    *placement = (Placement){.turns_due = 1};
    sched_getaffinity(0, sizeof placement->allowed, &placement->allowed);
    placement->cpus = placement->allowed;
    priority_hasten();
}

/* Sharing its core has a price. A wait that ends meanwhile leaves the thread runnable, and one that
 * is switched out far more often than time slices end has partners there, whose work we delay. */
static Following judge(const Target *target, Thread *thread)
{
    const int64_t wait_period_ns = 10 * NS_PER_MS, switch_period_ns = 2 * NS_PER_MS;
    const int64_t switches_per_stop = 3;
    /* It must run enough to hold a twentieth of the active samples, or half the time. */
    double least_cpu = MIN(0.05 * thread->process->recent->len, 0.5);
    Activity *activity = activity_of(thread);
    Mark *mark = &activity->mark;
    if (!activity->called_at || target->serial - activity->called_at > FOLLOWED_PAUSES)
        return FOLLOW_NEVER;
    int64_t now_ns = clock_read(CLOCK_BOOTTIME);
    int64_t elapsed_ns = now_ns - MAX(mark->marked_ns, thread->stat.started_ns);
    ProcStatus status;
    if ((mark->marked_ns && elapsed_ns < 500 * NS_PER_MS) ||
        !procfs_read_status(thread->task, NULL, &status))
        return mark->following;
    Mark now = {
        .marked_ns = now_ns,
        .waits = (int64_t)status.blocks - thread->stops,
        .switches = (int64_t)thread->counters.arrivals - switches_per_stop * thread->stops,
        .cpu_ns = MAX(thread->counters.cpu_ns, thread->stat.user_ns + thread->stat.system_ns),
    };
    /* One more is allowed for, since the counts of a new thread are so small. */
    bool is_steady = now.waits - mark->waits <= 1 + elapsed_ns / wait_period_ns &&
                     now.switches - mark->switches <= 1 + elapsed_ns / switch_period_ns;
    if ((double)(now.cpu_ns - mark->cpu_ns) > least_cpu * (double)elapsed_ns)
        now.following = is_steady ? FOLLOW_ALWAYS : FOLLOW_AT_TIMES;
    *mark = now;
    return now.following;
}

void placement_note_call(const Target *target, Thread *thread)
{
    activity_of(thread)->called_at = target->serial;
}

/* A stop that is asked for from another core takes microseconds to arrive, and a thread that ends a
 * system call meanwhile stops there: a call with 2% of the time can get half of the samples. Our
 * own timer on its core interrupts it wherever it is. Such threads take turns. */
static Thread *choose_thread(Placement *placement, const Target *target)
{
    Thread *chosen = NULL;
    FOR_EACH (const Process, process, target->processes) {
        FOR_EACH (Thread, thread, process->recent) {
            if ((!chosen || activity_of(thread)->followed_at < activity_of(chosen)->followed_at) &&
                judge(target, thread) != FOLLOW_NEVER)
                chosen = thread;
        }
    }
    bool delays = chosen && activity_of(chosen)->mark.following == FOLLOW_AT_TIMES;
    placement->is_delaying = delays && !placement->is_delaying;
    if (!chosen || delays != placement->is_delaying)
        return NULL;
    activity_of(chosen)->followed_at = target->serial;
    return chosen;
}

static void move_to(Placement *placement, const cpu_set_t *cpus)
{
    if (!CPU_EQUAL(cpus, &placement->cpus))
        sched_setaffinity(0, sizeof *cpus, cpus);
    placement->cpus = *cpus;
}

static void follow(Placement *placement, const Thread *thread)
{
    ProcStat stat = thread->stat;
    /* The core that we leave is idle, and often takes the thread from under us. */
    for (int move = 0; move < MAX_MOVES && CPU_ISSET(stat.cpu, &placement->allowed); move++) {
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(stat.cpu, &only);
        if (CPU_EQUAL(&only, &placement->cpus))
            return;
        move_to(placement, &only);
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
    move_to(placement, is_crowded && CPU_COUNT(&spare) ? &spare : &placement->allowed);
}

static bool can_afford_turn(Placement *placement)
{
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    double share =
        (double)(TURN_PAUSES * SHARED_PER_PAUSE_NS) / (double)MAX(cpu_ns - placement->cpu_ns, 1);
    placement->cpu_ns = cpu_ns;
    placement->turns_due = MIN(placement->turns_due + MAX(share, LEAST_FOLLOWED), 2);
    return placement->turns_due >= 1;
}

void placement_update(Placement *placement, Target *target)
{
    if (target->serial % TURN_PAUSES == 1) {
        const Thread *chosen = can_afford_turn(placement) ? choose_thread(placement, target) : NULL;
        placement->turns_due -= chosen != NULL;
        target->followed_tid = chosen ? chosen->task.tid : 0;
        if (!chosen)
            keep_away(placement, target);
    }
    const Thread *thread = target_find_thread(target, target->followed_tid);
    /* Its stops would pass for ones from its own core. */
    if (thread && !CPU_ISSET(thread->stat.cpu, &placement->allowed))
        target->followed_tid = 0;
    else if (thread)
        follow(placement, thread);
}
