/* Stacks from the kernel's own sampling, for running threads that are not stopped. */
#pragma once

#include "sampler/snapshot/snapshot.h"

typedef struct PerfRing PerfRing;

/* NULL, with errno, if the kernel refuses. */
PerfRing *perf_ring_new(int tid, int64_t interval_ns);
void perf_ring_free(PerfRing *ring);

/* Gives the snapshot the thread's latest sample, unless it has used much CPU time since. */
bool perf_ring_fill(PerfRing *ring, int64_t cpu_ns, Snapshot *snapshot);
