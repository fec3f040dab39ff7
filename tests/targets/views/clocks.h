/* The clocks from which these targets take their truth. */
#pragma once

#include "tests/targets/target.h"

/* These two are macros, so that the time is their caller's own and not an inlined function's. */
#define CPU_NS()                                                                                   \
    ({                                                                                             \
        struct timespec cpu_time;                                                                  \
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu_time);                                         \
        cpu_time.tv_sec * 1000 * MILLISECOND + cpu_time.tv_nsec;                                   \
    })

#define BURN_CPU(ns)                                                                               \
    for (int64_t burn_end = CPU_NS() + (ns); CPU_NS() < burn_end;)                                 \
        for (int burn = 0; burn < 100000; burn++)                                                  \
    __asm__ volatile("")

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
    return now_ns() - queued_ns() - CPU_NS();
}

static inline double seconds(int64_t ns)
{
    return (double)ns / 1e9;
}
