#include "sampler/linux/priority.h"

#include "profile/sample.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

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

void priority_hasten(void)
{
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
