/* What limits a run: the stage or lock that the others wait for, and the most that removing it
 * wins.
 *
 * It is an estimate from how busy each stage was. Where the evidence is weak, nothing is named. */
#pragma once

#include "report/analysis/limit/finding.h"

/* Less than this is within the error of the estimate. */
#define LEAST_SPEEDUP 1.2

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
