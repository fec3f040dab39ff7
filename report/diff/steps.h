/* Pairs the rows of two launches' budgets, so that their changes add up to the whole run's. */
#pragma once

#include "report/diff/matching.h"

typedef struct {
    /* Interned, since the two sides have a catalog each. */
    const char *label;
    const char *function; /* of a wait, if it has a named one; NULL for all of a label's running */
    WaitClass wait_class;
    int64_t ns[SIDE_COUNT];
} Step;

/* Of Step, the largest change first. */
GPtrArray *steps_pair(const Report *before, const Report *after);

static inline int64_t step_change_ns(const Step *step)
{
    return step->ns[AFTER] - step->ns[BEFORE];
}
