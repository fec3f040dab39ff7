/* What test targets share. A target prints "ready", answers each line of its standard input with
 * one line of JSON that holds the truth as it measured it, and exits at the end of that input. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

/* After a call, so that it does not become a jump. */
#define KEEP_FRAME() __asm__ volatile("")

#define MUST(condition)                                                                            \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            perror(#condition);                                                                    \
            _exit(99);                                                                             \
        }                                                                                          \
    } while (0)

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)

static inline int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

static inline void spin_until(int64_t end_ns)
{
    while (now_ns() < end_ns) {
        for (int i = 0; i < 500; i++)
            __asm__ volatile("");
    }
}

static inline long argument(int argc, char **argv, int index, long usual)
{
    return index < argc ? strtol(argv[index], NULL, 10) : usual;
}

static inline pthread_t start_thread(const char *name, void *(*run)(void *), void *data)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, run, data) == 0);
    pthread_setname_np(thread, name);
    return thread;
}

/* `answer` prints the JSON, without a line end. It may be NULL. */
__attribute__((noreturn)) static inline void serve(void (*answer)(const char *question))
{
    char question[256];
    puts("ready");
    while (fflush(stdout) == 0 && fgets(question, sizeof question, stdin)) {
        if (answer)
            answer(question);
        puts(answer ? "" : "{}");
    }
    _exit(0);
}
