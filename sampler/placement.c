#include "sampler/placement.h"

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
    TURN_PAUSES = 25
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

/* A stop that is asked for from another core takes microseconds to arrive, and a thread that ends a
 * system call meanwhile stops there: a call with 2% of the time can get half of the samples. Our
 * own timer on its core interrupts it wherever it is. */
static int cpu_to_follow(const Placement *placement, Target *target)
{
    const Thread *thread = target_find_thread(target, target->caller_tid);
    if (!thread || target->serial - target->caller_seen_at > FOLLOWED_PAUSES)
        return -1;
    return CPU_ISSET(thread->stat.cpu, &placement->allowed) ? thread->stat.cpu : -1;
}

void placement_update(Placement *placement, Target *target)
{
    int cpu = cpu_to_follow(placement, target);
    bool has_rivals =
        target->caller_changed_at && target->serial - target->caller_changed_at < TURN_PAUSES;
    if (cpu == placement->cpu || (has_rivals && target->serial - placement->moved_at < TURN_PAUSES))
        return;
    placement->moved_at = target->serial;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(MAX(cpu, 0), &only);
    sched_setaffinity(0, sizeof only, cpu < 0 ? &placement->allowed : &only);
    placement->cpu = cpu;
}
