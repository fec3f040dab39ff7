/* A path from the start of the run to now, as the time that it spent in each cell.
 *
 * Trails share their common beginnings. A stretch that only one trail runs through is folded into
 * the next, so memory follows the number of trails and cells, and not the duration. NULL is the
 * empty trail. */
#pragma once

#include "profile/totals.h"

typedef struct Trail Trail;

/* Makes `*trail` the same as `other`. Each then grows by itself. */
void trail_set(Trail **trail, Trail *other);

void trail_add(Trail **trail, Cell *cell, int64_t ns, bool is_idle);

int64_t trail_idle_ns(const Trail *trail);

/* Adds its time to the cells' budget_ns. */
void trail_charge(const Trail *trail);
