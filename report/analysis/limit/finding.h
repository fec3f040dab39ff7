/* What limit.c finds, and forecast.c works from. */
#pragma once

#include "report/analysis/limit/stages.h"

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
