/* A path from the start of the run to now, as the time that it spent in each cell.
 *
 * Trails share their common beginnings. A stretch that only one trail runs through is folded into
 * the next, so memory follows the number of trails and cells, and not the duration, unless steps
 * have their pauses. NULL is the empty trail. */
#pragma once

#include "profile/totals.h"

typedef struct Trail Trail;

/* Makes `*trail` the same as `other`. Each then grows by itself. */
void trail_set(Trail **trail, Trail *other);

typedef struct {
    Cell *cell;
    int64_t ns;
    uint32_t first_pause;
    uint32_t pause_count; /* 0 without a timeline */
} TrailStep;

void trail_add(Trail **trail, TrailStep step, bool is_idle);

int64_t trail_idle_ns(const Trail *trail);

/* Adds its time to the cells' budget_ns, and its pauses to `stretches`, in no order. */
void trail_charge(const Trail *trail, GArray *stretches);
