/* Threads that are named after the wait that they stay in. */
#pragma once

#include "tests/targets/target.h"

#include <sys/prctl.h>

/* Defines a thread's body, which is the function that its wait site should name. */
#define WAITER(name)                                                                               \
    static void name(void);                                                                        \
    static void *run_##name(void *unused)                                                          \
    {                                                                                              \
        prctl(PR_SET_NAME, #name);                                                                 \
        name();                                                                                    \
        return unused;                                                                             \
    }                                                                                              \
    static NOINLINE void name(void)

#define START(name) start_thread(#name, run_##name, NULL)

/* For a call that should never return. */
#define FOREVER(call)                                                                              \
    do {                                                                                           \
        MUST((call) != -12345);                                                                    \
        abort();                                                                                   \
    } while (0)

static inline struct timespec in_an_hour(void)
{
    return (struct timespec){time(NULL) + 3600, 0};
}

static inline void await_count(atomic_int *count, int wanted)
{
    while (*count < wanted)
        usleep(500);
}

static inline int silent_pipe(void)
{
    int ends[2];
    MUST(pipe(ends) == 0);
    return ends[0];
}

typedef struct {
    const char *name;
    void (*start)(void);
} Scenario;

/* Starts the scenario that the first argument names. The table ends with no name. */
static inline void start_scenario(const Scenario *scenarios, int argc, char **argv)
{
    while (scenarios->name && (argc < 2 || strcmp(scenarios->name, argv[1]) != 0))
        scenarios++;
    MUST(scenarios->name);
    scenarios->start();
}
