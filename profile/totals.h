/* What a profile holds: the time of each thread in each sample, and an optional timeline. */
#pragma once

#include "profile/catalog.h"
#include "profile/event.h"

/* Consecutive pauses are summed in batches, which give the intervals. When these run out,
 * neighbours merge, so a long run uses between half and all of them. */
enum {
    PROFILE_BATCHES = 48
};

/* One thread's time in one sample. */
typedef struct {
    uint32_t thread;
    uint32_t sample;
    uint64_t samples; /* 0 for running time that no pause saw */
    int64_t ns;
    int64_t raw_ns;        /* as the pauses found it */
    int64_t weighed_ns[2]; /* the part of `ns` that the counters decided: waiting, or running */
    int64_t doubtful_ns; /* the part of that which was in short waits, where samples were biased */
    int64_t budget_ns;   /* its time on a launch's critical path */
    int64_t longest_ns;  /* without running in between */
    uint32_t episodes;
    guint folded_at;    /* for trail.c */
    int64_t awaited_ns; /* for which the launched command was waiting on it */
    int64_t linked_ns;  /* waiting for something that is sampled too */
    int64_t unsure_ns;  /* the part of that in which it may have been for another client */
    int64_t held_ns;    /* with a lock that another thread waited for */
    guint latest_held, latest_awaited; /* timeline: its latest Stretch of each, from 1 */
    int64_t unsettled_ns;              /* weighed since the totals were last settled */
    float batch_ns[PROFILE_BATCHES];   /* for the interval: less what the counters explain */
} Cell;

/* A cell's time, split by what its holder was doing. */
typedef struct {
    const Cell *cell;
    uint32_t link;   /* Link */
    uint32_t holder; /* one thread that stands for the holder's process, or 0 */
    uint32_t holder_sample;
    uint32_t root_sample; /* the end of the chain if the holder waits in turn, or 0 */
    int64_t ns;
    guint latest; /* timeline: its latest Stretch, from 1 */
} Holding;

typedef struct {
    uint64_t samples;
    uint64_t wakes; /* pauses, after its first, at which it was running or had run */
    int64_t observed_ns;
    int64_t last_seen_ns;
    bool was_near; /* at some running sample */
    Usage usage;
} ThreadTotals;

typedef struct {
    /* Of Change. In a cycle each waits for the next; otherwise all wait for one lock whose
     * owner has exited. */
    GArray *members;
    bool is_cycle;
    int64_t first_ns;
    int64_t last_ns;     /* when it was last confirmed */
    uint64_t serial;     /* of that pause */
    int64_t unbroken_ns; /* since when every pause has confirmed it */
    bool is_reported; /* it holds at the latest pause, or did for long before its process ended */
    bool is_alarmed;  /* a timer may yet break it */
} Deadlock;

/* Timeline: a thread stayed in one cell from start_ns to end_ns. Weights stretch and shrink a
 * thread's spans, and each second's come out even. Running time that no pause saw has no pauses. */
typedef struct {
    const Cell *cell;
    int64_t start_ns;
    int64_t end_ns;
    uint32_t first_pause; /* in Profile.pauses */
    uint32_t pause_count : 31;
    uint32_t woke : 1; /* its first pause counts in ThreadTotals.wakes */
    uint32_t factor;   /* its first pause's: see Weight */
} Span;

/* Timeline: consecutive pauses at which something was so. */
typedef struct {
    const void *subject;
    uint32_t first_pause;
    uint32_t pause_count;
} Stretch;

/* Timeline: the wall time that a pause stands for. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
} TimedPause;

/* Timeline: counters that were reported at a pause. */
typedef struct {
    uint32_t pause;
    Usage usage;
} TimedUsage;

typedef struct {
    uint64_t pauses;
    uint64_t missed;
    int64_t wall_ns;
    int64_t sampler_cpu_ns;
    int64_t throttled_ns;
} RunTotals;

typedef struct {
    int64_t from_ns; /* pauses outside the window only update each thread's state */
    int64_t to_ns;   /* 0 for no end */
    bool timeline;
    bool unweighted;
} ProfileOptions;

typedef struct Fold Fold;

typedef struct {
    const Catalog *catalog;
    ProfileOptions options;
    GPtrArray *cells;     /* of Cell, in order of appearance */
    GPtrArray *holdings;  /* of Holding, in order of appearance */
    GArray *threads;      /* of ThreadTotals, by thread id */
    GArray *runs;         /* of RunTotals, by run id */
    GPtrArray *deadlocks; /* of Deadlock */
    GHashTable *stops;    /* microseconds held -> how often */
    GHashTable *starts;   /* a set of Start, with one for each command and thread */
    GArray *spans;        /* of Span, each thread's in order */
    GArray *usages;       /* of TimedUsage */
    RunTotals total;      /* sums over runs, but wall_ns is the longest run's */
    int64_t start_ns;     /* of the first pause counted */
    int64_t end_ns;       /* of the last */
    int64_t reached_ns;   /* of the latest pause, counted or not */
    unsigned batch_count;
    GArray *pauses;            /* of TimedPause, one run after another */
    GArray *holding_stretches; /* of Stretch, by first pause: each of a Holding, */
    GArray *held_stretches;    /* of a Cell that held a lock which another waited for, */
    GArray *awaited_stretches; /* of a Cell that a launched command waited on, */
    GArray *path_stretches;    /* and of a Cell on its critical path */
    struct Loops *loops;
    Fold *fold;
} Profile;
