/* What a thread waits in, or how it runs: the finer name within its class. */
#pragma once

#include <stdbool.h>

typedef enum {
    KIND_NONE,
    KIND_CPU,
    KIND_SPIN,
    KIND_DISK,
    KIND_NET,
    KIND_PIPE,
    KIND_TTY,
    KIND_POLL,
    KIND_FAULT,
    KIND_MUTEX,
    KIND_LIBC,
    KIND_RWLOCK,
    KIND_FILE,
    KIND_GIL,
    KIND_MEMORY,
    KIND_FUTEX,
    KIND_SEMAPHORE,
    KIND_THREAD,
    KIND_CHILD,
    KIND_TIMER,
    KIND_SIGNAL,
    KIND_DEBUGGER,
    KIND_KERNEL,
    KIND_UNKNOWN,
    KIND_FIRST_ADDED /* from here on, names that came from rules or recordings */
} Kind;

typedef struct {
    const char *name;
    bool is_work;         /* I/O that gets the thread's own work done */
    bool has_phrase;      /* its object is a phrase that needs no kind before it: "the GIL" */
    bool never_deadlocks; /* a lock that the kernel always gives up by itself */
} KindInfo;

/* Any name has a number, the same in every catalog and thread. NULL is KIND_NONE. */
Kind kind_named(const char *name);

/* Valid UTF-8 that is never freed; NULL for KIND_NONE. */
const char *kind_name(Kind kind);

/* All zeros for an added kind. */
const KindInfo *kind_info(Kind kind);
