/* The time that the kernel spends on a thread's memory: page faults, and waits for free pages. */
#pragma once

#include "report/analysis/objects/bundles.h"

typedef enum {
    BURDEN_NONE,
    BURDEN_FAULTS,
    BURDEN_SWAP,
    BURDEN_RECLAIM,
    BURDEN_WRITEBACK,
    BURDEN_COUNT
} Burden;

Burden sample_burden(const Sample *sample);

/* The burden with the most of some parts' time. */
typedef struct {
    Burden burden;
    GArray *parts;
    int64_t ns;
    char *object; /* the bundle that most of those with an object are in; or NULL */
    double rate;  /* page faults a second, of those parts' threads, by their counters */
} KernelTime;

KernelTime kernel_time_find(const GArray *parts, const Profile *profile);
void kernel_time_clear(KernelTime *time);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KernelTime, kernel_time_clear)
