/* What a thread waits in, or how it runs: the finer name within its class. */
#pragma once

#include <stdbool.h>

typedef enum {
    KIND_IS_WORK = 1 << 0,         /* I/O that gets the thread's own work done */
    KIND_HAS_PHRASE = 1 << 1,      /* its object needs no kind before it: "the GIL" */
    KIND_NEVER_DEADLOCKS = 1 << 2, /* a lock that is always given up by itself */
    KIND_HAS_NO_STACK = 1 << 3,    /* running time that only a counter shows */
    KIND_STOPS_WORLD = 1 << 4,     /* the runtime holds all of the program up */
} KindTrait;

/* Each one's constant, its name in output and in rules, and its traits. */
#define KINDS(ROW)                                                                                 \
    ROW(KIND_CPU, "cpu", 0)                                                                        \
    ROW(KIND_SPIN, "spin", 0)                                                                      \
    ROW(KIND_QUEUED, "queued", 0)                                                                  \
    ROW(KIND_UNSEEN, "unseen", KIND_HAS_NO_STACK)                                                  \
    ROW(KIND_BRIEF_THREADS, "brief-threads", KIND_HAS_NO_STACK)                                    \
    ROW(KIND_BRIEF_CHILDREN, "brief-children", KIND_HAS_NO_STACK)                                  \
    ROW(KIND_HIDDEN_KERNEL, "hidden-kernel", KIND_HAS_NO_STACK)                                    \
    ROW(KIND_DISK, "disk", KIND_IS_WORK)                                                           \
    ROW(KIND_NET, "net", 0)                                                                        \
    ROW(KIND_PIPE, "pipe", 0)                                                                      \
    ROW(KIND_TTY, "tty", 0)                                                                        \
    ROW(KIND_POLL, "poll", 0)                                                                      \
    ROW(KIND_FAULT, "fault", KIND_IS_WORK)                                                         \
    ROW(KIND_SWAP, "swap", KIND_IS_WORK)                                                           \
    ROW(KIND_RECLAIM, "reclaim", KIND_IS_WORK)                                                     \
    ROW(KIND_WRITEBACK, "writeback", KIND_IS_WORK)                                                 \
    ROW(KIND_MUTEX, "mutex", 0)                                                                    \
    ROW(KIND_LIBC, "libc", 0)                                                                      \
    ROW(KIND_RWLOCK, "rwlock", 0)                                                                  \
    ROW(KIND_ONCE, "once", 0)                                                                      \
    ROW(KIND_OPENMP, "openmp", 0)                                                                  \
    ROW(KIND_FILE, "file", 0)                                                                      \
    ROW(KIND_GIL, "gil", KIND_HAS_PHRASE)                                                          \
    ROW(KIND_LOCK, "lock", 0)                                                                      \
    ROW(KIND_RLOCK, "rlock", 0)                                                                    \
    ROW(KIND_WORLD, "world", KIND_HAS_PHRASE | KIND_STOPS_WORLD)                                   \
    ROW(KIND_GC, "gc", KIND_HAS_PHRASE | KIND_NEVER_DEADLOCKS | KIND_STOPS_WORLD)                  \
    ROW(KIND_SAFEPOINT, "safepoint", KIND_HAS_PHRASE | KIND_NEVER_DEADLOCKS | KIND_STOPS_WORLD)    \
    ROW(KIND_MONITOR, "monitor", 0)                                                                \
    ROW(KIND_INITIALISER, "initialiser", 0)                                                        \
    ROW(KIND_CONDVAR, "condvar", 0)                                                                \
    ROW(KIND_SERVICE, "service", 0)                                                                \
    ROW(KIND_QUEUE, "queue", 0)                                                                    \
    ROW(KIND_MEMORY, "memory", KIND_HAS_PHRASE | KIND_NEVER_DEADLOCKS)                             \
    ROW(KIND_FUTEX, "futex", 0)                                                                    \
    ROW(KIND_SEMAPHORE, "semaphore", 0)                                                            \
    ROW(KIND_THREAD, "thread", 0)                                                                  \
    ROW(KIND_CHILD, "child", 0)                                                                    \
    ROW(KIND_TIMER, "timer", 0)                                                                    \
    ROW(KIND_SIGNAL, "signal", 0)                                                                  \
    ROW(KIND_DEBUGGER, "debugger", 0)                                                              \
    ROW(KIND_FROZEN, "frozen", 0)                                                                  \
    ROW(KIND_KERNEL, "kernel", 0)                                                                  \
    ROW(KIND_UNKNOWN, "unknown", 0)

#define KIND_CONSTANT(constant, name, traits) constant,
typedef enum {
    KIND_NONE,
    KINDS(KIND_CONSTANT) KIND_FIRST_ADDED /* from here on, names from rules or recordings */
} Kind;

/* Any name has a number, the same in every catalog and thread. NULL is KIND_NONE. */
Kind kind_named(const char *name);

/* Valid UTF-8 that is never freed; NULL for KIND_NONE. */
const char *kind_name(Kind kind);

/* An added kind has no traits. */
bool kind_has(Kind kind, KindTrait trait);
