/* A thread's own account of its time. Waiting for a CPU counts as running, as it does in state R.
 */
#pragma once

#include "tests/targets/target.h"

#include <fcntl.h>

static inline int64_t queued_ns(void)
{
    static _Thread_local int file;
    char text[96] = "";
    char *at;
    if (!file)
        MUST((file = open("/proc/thread-self/schedstat", O_RDONLY)) > 0);
    MUST(pread(file, text, sizeof text - 1, 0) > 0);
    MUST(strtoll(text, &at, 10) >= 0);
    return strtoll(at, NULL, 10);
}

/* A clock that advances only while the thread is blocked. */
static inline int64_t blocked_ns(void)
{
    for (;;) {
        struct timespec cpu;
        int64_t queued = queued_ns();
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
        int64_t now = now_ns();
        if (queued == queued_ns())
            return now - queued - cpu.tv_sec * 1000 * MILLISECOND - cpu.tv_nsec;
    }
}

/* Adds the time for which the statement blocks to `total`. */
#define TIME_BLOCKED(total, statement)                                                             \
    do {                                                                                           \
        int64_t before = blocked_ns();                                                             \
        statement;                                                                                 \
        (total) += blocked_ns() - before;                                                          \
    } while (0)
