/* The clocks from which these targets take their truth. */
#pragma once

#include "tests/targets/target.h"

static inline int64_t cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

/* How long this thread has waited for a CPU. */
static inline int64_t queued_ns(void)
{
    char text[96];
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    MUST(file && fgets(text, sizeof text, file));
    fclose(file);
    return strtoll(strchr(text, ' '), NULL, 10);
}

/* The time that this thread was blocked is the gain in this, however busy the machine is. */
static inline int64_t blocked_clock_ns(void)
{
    return now_ns() - queued_ns() - cpu_ns();
}

/* A macro, so that the work is its caller's own code. */
#define BURN_CPU(ns)                                                                               \
    for (int64_t burn_end = cpu_ns() + (ns); cpu_ns() < burn_end;)                                 \
        for (int burn = 0; burn < 100000; burn++)                                                  \
    __asm__ volatile("")

static inline double seconds(int64_t ns)
{
    return (double)ns / 1e9;
}
