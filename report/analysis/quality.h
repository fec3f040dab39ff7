/* How complete the samples are, and what taking them cost. */
#pragma once

#include "report/analysis/sites.h"

/* With fewer, shares are rough. */
#define ENOUGH_PAUSES 100

typedef struct {
    double complete_share; /* of the ranked samples' stacks */
    uint64_t stops;
    unsigned stop_median_us;
    unsigned stop_max_us;
    double sampler_share; /* of one core, for each sampler */
} Quality;

Quality quality_measure(const Selection *selection);

/* Whether a cgroup's limit accounts for much of the time spent waiting for a CPU. */
bool quality_blames_cgroup(const Selection *selection);

/* The share by which stops from another core have overstated system calls, if that is clear. */
double quality_excess_of_calls(const Selection *selection);

/* The most by which weights have changed the share of a site, or of running. */
double quality_moved_by_weights(const Selection *selection, const GPtrArray *sites);
