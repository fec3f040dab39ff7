/* How much each site and class changed between two reports, and whether chance could explain it. */
#pragma once

#include "report/diff/objects.h"
#include "report/diff/steps.h"

typedef struct {
    Match match;
    Estimate ns;    /* after minus before, with before scaled */
    Estimate share; /* after minus before */
    char *object;   /* if that is what it is of; the comparison's own */
} Difference;

typedef struct {
    const Report *reports[SIDE_COUNT];
    /* Commands that ran to their end did the same work, so their times compare as they are. Other
     * recordings are as long as someone chose, so before's times are scaled to after's length. */
    bool whole_runs;
    double scale;
    Difference total;
    Difference classes[CLASS_COUNT];
    GPtrArray *steps; /* of Step; NULL unless both are whole runs, with nothing selected */
    GArray *sites;    /* of Difference: the largest first, and those within noise last */
    GArray *objects;  /* the same, for folders, files and peers */
} Comparison;

/* Both must have a pause. */
Comparison *comparison_new(const Report *before, const Report *after);
void comparison_free(Comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

static inline bool estimate_is_noise(Estimate change)
{
    return change.low <= 0 && change.high >= 0;
}

/* The side whose names the site goes by: after, unless it is gone. */
static inline Side difference_named_side(const Difference *difference)
{
    return difference->match.sides[AFTER].site ? AFTER : BEFORE;
}
