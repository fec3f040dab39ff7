/* Divides a run into stages, each a thread, a pool or the processes of one label, and sums how long
 * each was busy and how long it waited for the others. */
#pragma once

#include "report/analysis/selection.h"

typedef struct Stage Stage;

/* One thread. It is busy when it works, sleeps, or is owed a reply by something not sampled. */
typedef struct {
    Stage *stage;
    uint32_t thread;
    int64_t start_ns;
    int64_t end_ns;
    int64_t busy_ns;
    int64_t cpu_ns; /* these three are parts of that */
    int64_t queued_ns;
    int64_t sleep_ns;
    int64_t path_ns;     /* on a launch's critical path */
    int64_t hindered_ns; /* waiting for some other thread, but not for its end */
    int64_t asking_ns;   /* the part of that in which a sampled process owed it a reply */
    int64_t input_ns;    /* waiting for the world outside */
    uint64_t wakes;
    double heads; /* how many it counts for, on average from its start to its end */
    bool serves;  /* it was seen in a request's handler */
} Member;

struct Stage {
    const char *label;
    const char *name;         /* of its threads; NULL for processes' main threads */
    const Frame *entry_frame; /* or NULL */
    GPtrArray *members;       /* of Member */
    Member sum;               /* from the first start to the last end */
    int64_t present_ns;       /* in which it had a member */
    int64_t observed_ns;      /* summed over its members */
    guint width;              /* the most members at once */
    const Stage *peers;       /* of a straggler: the pool that it was taken from */
    bool is_tasks;            /* its members are seats */
    bool has_spares;          /* threads like these hardly worked, and are another stage */
};

typedef struct {
    GPtrArray *all;  /* of Stage */
    Member *members; /* by thread id; without a stage if it has no samples */
} Stages;

Stages *stages_new(const Selection *selection);
void stages_free(Stages *stages);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stages, stages_free)

bool entry_is_busy(const Entry *entry);
bool entry_is_asking(const Entry *entry);

/* A server starts a task for each request, so their number limits nothing. */
static inline bool stage_grows_on_demand(const Stage *stage)
{
    return stage->is_tasks && stage->sum.serves;
}

static inline double stage_busy_share(const Stage *stage)
{
    return MIN(ratio(stage->sum.busy_ns, stage->observed_ns), 1);
}

/* The wall time that its work takes. */
static inline double stage_load_ns(const Stage *stage)
{
    return stage_busy_share(stage) * (double)stage->present_ns;
}

/* The most of these Members that were there at once, and for how long any was. */
guint members_overlap(const GPtrArray *members, int64_t *present_ns);

/* For an array of pointers to Members. */
int members_compare_starts(const void *a, const void *b);
