/* The stream that the sampler emits, a recording stores, and a profile folds.
 *
 * A pause lists only what changed, so a thread that sleeps through it costs nothing. */
#pragma once

#include "profile/sample.h"

typedef enum {
    CHANGE_TIED = 1 << 0,        /* all who could end its wait are waiting for good too */
    CHANGE_SHARED = 1 << 1,      /* its holder has other clients, whose work this may be */
    CHANGE_HAS_BLOCKED = 1 << 2, /* running at this pause and the last, but not all the time */
    CHANGE_ALARMED = 1 << 3,     /* a timer may yet signal its process, and end this wait */
} ChangeFlag;

typedef struct {
    uint32_t thread;
    uint32_t sample; /* 0: the thread is gone */
    uint32_t holder; /* a thread that has a sample after this pause, or 0 */
    uint8_t link;    /* Link */
    bool ran;        /* since the last pause; false if only the holder changed */
    bool is_near;    /* the sampler woke on its core, and so found it at a fair moment */
    uint8_t flags;   /* ChangeFlag */
} Change;

/* The kernel's counters for a thread, since they were last reported. */
typedef struct {
    uint32_t thread;
    int64_t cpu_ns;
    int64_t queued_ns; /* runnable, but waiting for a CPU */
    int64_t user_ns;
    int64_t system_ns;
    int64_t faults;
} Usage;

static inline void usage_add(Usage *sum, const Usage *usage)
{
    sum->cpu_ns += usage->cpu_ns;
    sum->queued_ns += usage->queued_ns;
    sum->user_ns += usage->user_ns;
    sum->system_ns += usage->system_ns;
    sum->faults += usage->faults;
}

/* Processes that a thread started, itself or through others that were brief. */
typedef struct {
    const char *command; /* the catalog's. NULL if unknown: the count is then an upper limit. */
    uint32_t thread;
    uint32_t count;
} Start;

typedef struct {
    /* The pause stands for the wall time from time_ns - weight_ns to time_ns, counted from when
     * sampling began. That is its whole interval, and any missed ones before it. */
    int64_t time_ns;
    int64_t weight_ns;
    int64_t sampler_cpu_ns; /* since it was last reported */
    int64_t throttled_ns;   /* by the target's cgroup, since it was last reported */
    uint32_t missed;        /* pauses that were due since the last one, and not made */

    const Change *changes;
    const Usage *usages;
    const uint32_t *stops_us; /* how long each frozen thread was held */
    const Start *starts;
    uint32_t start_count;
    uint32_t change_count;
    uint32_t usage_count;
    uint32_t stop_count;
} Pause;

typedef void (*PauseFunc)(const Pause *pause, void *data);

Pause *pause_copy(const Pause *pause);
void pause_free(void *pause);
