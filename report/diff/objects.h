/* Pairs the folders, files and peers of two reports. */
#pragma once

#include "report/diff/matching.h"

typedef struct {
    char *name; /* from the target's working folder, which may differ between the two */
    Tally tallies[SIDE_COUNT];
} ObjectPair;

/* Of ObjectPair: what either side rolls up to, measured on both. One may lie within another. */
GPtrArray *objects_pair(const Report *before, const Report *after);
