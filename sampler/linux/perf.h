/* Stacks from the kernel's own sampling, for running threads that are not stopped. */
#pragma once

#include "sampler/snapshot/snapshot.h"

typedef struct PerfRing PerfRing;

/* NULL, with errno, if the kernel refuses. */
PerfRing *perf_ring_new(int tid, int64_t interval_ns);
void perf_ring_free(PerfRing *ring);

/* Gives the snapshot the thread's latest sample, or marks it as in the kernel where we may not
 * look. */
void perf_ring_fill(PerfRing *ring, Snapshot *snapshot);

/* For a millisecond or two, samples the threads that `creators` (of int) start. Gives snapshots
 * like `model`, and the share of those threads' time that they stand for; or NULL, with errno. */
GPtrArray *perf_sample_new_threads(const GArray *creators, const Snapshot *model,
                                   double *seen_share);

/* Of one of those, which may stand for more than one pause. */
Snapshot *perf_copy_sample(const Snapshot *sample);
