/* A sum of cells, and its share of another with a 95% interval. */
#pragma once

#include "profile/profile.h"

typedef struct {
    uint64_t samples;
    int64_t ns;
    int64_t raw_ns;        /* see Cell for these three */
    int64_t weighed_ns[2]; /* waiting, and running */
    int64_t doubtful_ns;
    double batch_ns[PROFILE_BATCHES];
} Tally;

/* With its 95% interval. */
typedef struct {
    double value;
    double low;
    double high;
} Estimate;

/* The interval's wider side. */
static inline double estimate_margin(Estimate estimate)
{
    return MAX(estimate.high - estimate.value, estimate.value - estimate.low);
}

void tally_add(Tally *tally, const Cell *cell);
void tally_merge(Tally *tally, const Tally *other);

/* 0 if `whole` is. */
static inline double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

/* The interval is over pauses and not over samples, since threads that queue move together. */
Estimate tally_share(const Tally *part, const Tally *whole, const Profile *profile);

/* Samples per pause: 1.0 is one thread for the whole run. */
double tally_threads(const Tally *tally, const Profile *profile);
