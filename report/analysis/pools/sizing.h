/* How many threads a pool needs to keep N CPUs busy: N × (1 + wait time / service time). */
#pragma once

#include "report/analysis/pools/pools.h"

typedef struct {
    int64_t service_ns;     /* on a CPU: neither queued for one, nor spinning */
    int64_t wait_ns;        /* blocked within a job, but not on a lock */
    int64_t sync_ns;        /* of that, waiting to be signalled, which may be a lock's way */
    int64_t lock_ns;        /* left out, since more threads would only queue there too */
    int64_t next_job_ns;    /* left out, since it says how much work there is and not what kind */
    const Sample *next_job; /* the commonest such wait, or NULL */
    double cpus;
    double wait_per_service;
    double threads;
    bool locks_dominate;
} Sizing;

/* False if too little of its work was seen, or the selection hides a part of it. */
bool sizing_measure(Sizing *sizing, const Pool *pool, const Selection *selection);
