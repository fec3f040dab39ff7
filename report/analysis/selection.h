/* Picks the samples that a view is about, and which of them are ranked. */
#pragma once

#include "report/analysis/idle.h"
#include "report/analysis/tally.h"

typedef struct {
    GPtrArray *thread_names; /* of GRegex; with `tids`, NULL selects every thread */
    GArray *tids;            /* of int */
    GArray *pids;            /* of int: processes that are selected whole, beside those */
    unsigned classes;        /* a bit for each WaitClass; 0 selects all */
    GPtrArray *focus;        /* of GRegex: a sample must have a frame that matches one; or NULL */
    GPtrArray *ignore;       /* of GRegex: it must have none; or NULL */
    GPtrArray *objects;      /* of GRegex: its object or its script must match one; or NULL */
    bool idle;               /* rank idle samples too */
} Filter;

typedef struct {
    const Cell *cell;
    const Sample *sample;
    Standing standing;
    bool idle;        /* also when it is ranked all the same */
    bool awaits_work; /* it waits for input or for another thread, while something else happens */
} Entry;

typedef struct {
    const Profile *profile;
    const Catalog *catalog;
    const Filter *filter;
    bool *has_thread; /* by id: the filter lets it through */
    GArray *entries;  /* of Entry */
    GPtrArray *ranked_entries;
    Tally ranked; /* what percentages are of */
    Tally classes[CLASS_COUNT];
    /* The active time of the threads that have ranked samples, whatever --only, --focus and
     * --ignore leave out. Of a single thread, also the time that it waits for others. */
    Tally whole;
    guint whole_thread_count;
    guint task_count; /* without a thread, on average */
    guint thread_count;
    guint process_count;
    bool nothing_active; /* so idle samples are ranked */
} Selection;

/* The profile must be settled, and stay as it is while the selection is used. */
Selection *selection_new(const Profile *profile, const Filter *filter);
/* `named`, by thread id, has threads that are selected beside the filter's own; or is NULL. */
Selection *selection_new_with(const Profile *profile, const Filter *filter, const bool *named);
void selection_free(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

/* Of the ranked time. */
static inline double selection_fraction(const Selection *selection, int64_t ns)
{
    return ratio(ns, selection->ranked.ns);
}

/* Whether there is enough running for remarks on it to matter. */
static inline bool selection_runs_notably(const Selection *selection)
{
    return ratio(selection->classes[CLASS_RUNNING].ns, selection->profile->total.wall_ns) >= 0.05;
}

/* The ranked time in the samples that count. */
int64_t selection_ranked_ns(const Selection *selection, bool (*counts)(const Sample *sample));

bool filter_narrows(const Filter *filter);
/* Whether it selects only a part of a thread's time. */
bool filter_splits_threads(const Filter *filter);
void filter_clear(Filter *filter);

/* The share of the selected threads' runnable time that they spent queued for a CPU. */
double selection_queued_share(const Selection *selection);

/* Appends each pattern of one of a filter's lists, after `label` and a space. */
void filter_add_patterns(GString *text, const char *label, const GPtrArray *patterns);
