/* Finds a group of tasks whose number keeps rising, as in a leak. */
#pragma once

#include "report/analysis/selection.h"

typedef struct {
    const char *group; /* NULL if there is none */
    uint64_t first;    /* its average number in the first quarter of the time, and in the last */
    uint64_t last;
} Growth;

/* The one that gained most. */
Growth growth_find(const Selection *selection);
