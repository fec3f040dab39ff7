/* One line on a terminal that shows how sampling is getting on. */
#pragma once

#include "sampler/sampler.h"

typedef struct {
    bool enabled;
    bool shown;
    int64_t started_ns;
    int64_t next_ns;
} Progress;

/* A launched command owns the terminal, so it gets none. */
Progress progress_begin(const SamplerOptions *options);
void progress_update(Progress *progress, const SamplerOptions *options, uint64_t pauses);
void progress_clear(Progress *progress);
