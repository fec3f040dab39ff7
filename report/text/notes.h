/* What limits a result, each with what to do about it. */
#pragma once

#include "report/analysis/sites.h"

typedef struct {
    const char *topic;
    char *text;
} ReportNote;

/* Of ReportNote. `shown` is how many of the sites the reader has in front of them. */
GArray *notes_collect(const Selection *selection, const GPtrArray *sites, unsigned shown);

typedef struct {
    double complete_share; /* of the ranked samples' stacks */
    uint64_t stops;
    unsigned stop_median_us;
    unsigned stop_max_us;
    double sampler_share; /* of one core, for each sampler */
} Quality;

Quality notes_measure_quality(const Selection *selection);

/* Whether a cgroup's limit accounts for much of the time spent waiting for a CPU. */
bool notes_blame_cgroup(const Selection *selection);
