/* Finds the function that explains samples which are scattered over many sites. */
#pragma once

#include "report/analysis/sites.h"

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

/* The line of that function which has most of its time, if one has. */
Rollup rollup_find_line(const Catalog *catalog, const GArray *parts, Rollup function);

/* Small sites that lie under one function, and together outweigh every site. */
typedef struct {
    const Frame *frame; /* NULL if there are none */
    Tally tally;
    GHashTable *sites; /* the set of them */
    const Site *largest;
} Scatter;

Scatter rollup_find_scatter(const Catalog *catalog, const GPtrArray *sites);
void scatter_clear(Scatter *scatter);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scatter, scatter_clear)
