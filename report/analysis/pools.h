/* Sums the selected samples by thread, and gathers threads into pools. */
#pragma once

#include "report/analysis/selection.h"

typedef struct {
    uint32_t thread; /* in a pool's sum, its first */
    uint64_t samples;
    int64_t class_ns[CLASS_COUNT];
    int64_t spin_ns; /* part of running */
    int64_t active_ns;
    int64_t age_ns; /* in a pool's sum, the oldest's */
    int64_t observed_ns;
    Usage usage;
} ThreadSum;

/* The threads of one role. */
typedef struct {
    const char *name; /* a single thread's own */
    const char *command;
    const Frame *entry_frame; /* or NULL */
    GArray *members;          /* of ThreadSum */
    GPtrArray *entries;       /* of Entry */
    ThreadSum sum;
} Pool;

/* Of ThreadSum, by thread id. Those that are not selected have no samples. */
GArray *pools_sum_threads(const Selection *selection);

/* Of Pool, the most active first. */
GPtrArray *pools_new(const Selection *selection);
