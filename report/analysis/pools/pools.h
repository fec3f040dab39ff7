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
    const char *name; /* its threads' own, or what those have in common */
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

/* As it is shown among `pools`: by its entry function, if its threads' name does not tell it apart.
 */
char *pool_name(const Catalog *catalog, const GPtrArray *pools, const Pool *pool);

/* By thread id: whether one of the GRegex is a name that it is shown by. Newly allocated. */
bool *pools_find_named(const Profile *profile, const GPtrArray *patterns);

/* Its threads; or the average number of its tasks, as those change seats. */
uint64_t pool_count(const Profile *profile, const Pool *pool);
