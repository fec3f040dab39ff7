/* Time in nanoseconds, and a way to ration costly work. */
#pragma once

#include "profile/sample.h"

#include <time.h>

/* -1 if the clock is that of a process that has gone. */
static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now;
    return clock_gettime(clock, &now) == 0 ? now.tv_sec * NS_PER_SECOND + now.tv_nsec : -1;
}

static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

static inline struct timespec clock_timespec(int64_t ns)
{
    return (struct timespec){ns / NS_PER_SECOND, ns % NS_PER_SECOND};
}

/* When work that began at `began_ns` may be repeated, so that it takes a core for at most one part
 * in `parts`. */
static inline int64_t clock_ration_to(int64_t began_ns, int parts)
{
    return began_ns + parts * (clock_now() - began_ns);
}

enum {
    USUAL_RATION = 50
};

/* For work that comes in bursts: it may run ahead of its ration by this much. */
#define RATION_CREDIT_NS NS_PER_SECOND

typedef struct {
    int64_t repaid_ns;
} Ration;

static inline bool ration_allows(const Ration *ration)
{
    return clock_now() >= ration->repaid_ns - RATION_CREDIT_NS;
}

static inline void ration_charge(Ration *ration, int64_t began_ns, int parts)
{
    ration->repaid_ns = clock_ration_to(began_ns, parts) + MAX(ration->repaid_ns - began_ns, 0);
}

static inline int64_t clock_ration(int64_t began_ns)
{
    return clock_ration_to(began_ns, USUAL_RATION);
}
