/* Finds the function that explains samples which are scattered over many sites. */
#pragma once

#include "profile/totals.h"

/* As much of a cell as counts here. */
typedef struct {
    const Cell *cell;
    const Sample *sample;
    int64_t ns;
} Part;

typedef struct {
    const Frame *frame; /* NULL if there is none */
    int64_t ns;         /* in it, or in what it calls */
} Rollup;

/* The deepest named function that has most of these Parts' time. A thread's outermost function
 * explains nothing but its own lines. */
Rollup rollup_find(const Catalog *catalog, const GArray *parts);

bool rollup_covers(const Catalog *catalog, Rollup rollup, const Sample *sample);
