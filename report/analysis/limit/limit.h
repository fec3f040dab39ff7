/* What limits a run: the stage or lock that the others wait for, and the most that removing it
 * wins.
 *
 * It is an estimate from how busy each stage was. Where the evidence is weak, nothing is named. */
#pragma once

#include "report/analysis/limit/stages.h"

/* Less than this is within the error of the estimate. */
#define LEAST_SPEEDUP 1.2

typedef enum {
    LIMIT_UNKNOWN, /* or there is only one stage */
    LIMIT_SPREAD,  /* no stage stands out from the next */
    LIMIT_STAGE,
    LIMIT_LOCK,
} LimitKind;

/* What the machine was short of. */
typedef enum {
    SHORTAGE_NONE,
    SHORTAGE_CORES,   /* the target used them all */
    SHORTAGE_QUOTA,   /* its cgroup held it back */
    SHORTAGE_CROWDED, /* other programs had the cores */
    SHORTAGE_DISK,
} Shortage;

/* The run without the limit. */
typedef struct {
    double ns;
    const Stage *next; /* the limit then; NULL if that is not one stage */
    bool needs_cores;  /* or if it is the number of cores */
} Forecast;

typedef struct {
    LimitKind kind;
    Stages *stages;
    const Stage *stage; /* with a lock, the one that waits most; else the busiest, or NULL */
    double busy_share;
    Forecast forecast;

    const Sample *wait;     /* for the lock: the commonest */
    GHashTable *takers;     /* its Members */
    guint taker_width;      /* the most of them at once */
    double waiters;         /* how many wait for it, on average */
    bool is_held_for_input; /* its takers mostly wait for that, when not for it */

    Shortage shortage;
    double cpus;
    int64_t cpu_ns;      /* of all threads */
    double queued_share; /* of the running time */
} Limit;

/* Nothing is named for a part of the threads or of their samples, or for merged runs. */
Limit *limit_find(const Selection *selection);
void limit_free(Limit *limit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Limit, limit_free)

static inline bool limit_is_named(const Limit *limit)
{
    return limit->kind >= LIMIT_STAGE;
}

/* At most MOST_SPEEDUP, beyond which the rest of the run is too little to measure. */
#define MOST_SPEEDUP 50
double limit_speedup(const Limit *limit, const Profile *profile);

/* The busiest stage has another beside it, so removing it would win little. */
bool limit_is_tie(const Limit *limit, const Profile *profile);

/* Several threads, none of which had time to spare. */
bool limit_has_full_pool(const Limit *limit);
