/* Pairs the sites of two reports, though a rebuild has moved lines and addresses. */
#pragma once

#include "report/report.h"

typedef enum {
    BEFORE,
    AFTER,
    SIDE_COUNT
} Side;

/* What one report has of a match. */
typedef struct {
    const Site *site; /* the largest; NULL if there is none */
    Tally tally;      /* of the ranked ones */
    unsigned places;  /* over 1 if several lines could not be told apart */
} SideSum;

typedef struct {
    SideSum sides[SIDE_COUNT];
} Match;

/* Of Match: those that are ranked on at least one side. */
GArray *matching_pair_sites(const Report *before, const Report *after);
