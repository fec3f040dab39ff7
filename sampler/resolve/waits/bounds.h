/* Keeps the number of objects' names within bounds, since each costs memory for the whole run.
 *
 * Once many are known, a new file is named only if it keeps coming up. Otherwise it counts under
 * the deepest folder that does, so the shares of folders stay right. */
#pragma once

#include <stdint.h>

typedef struct Bounds Bounds;

Bounds *bounds_new(void);
void bounds_free(Bounds *bounds);

/* Each of these combinations has totals of its own. */
typedef struct {
    int tid;
    uint32_t stack;
    uint32_t site;
} Seat;

/* `object`, or a group that has it. The result lasts until the next call. */
const char *bounds_fit(Bounds *bounds, Seat seat, const char *object);
