/* What one thread was doing at one pause: the vocabulary that every layer shares. */
#pragma once

#include "profile/kind.h"

#include <glib.h>
#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)

typedef enum {
    CLASS_RUNNING,
    CLASS_IO,
    CLASS_LOCK,
    CLASS_SYNC,
    CLASS_JOIN,
    CLASS_SLEEP,
    CLASS_STOPPED,
    CLASS_OTHER,
    CLASS_COUNT
} WaitClass;

/* Why a stack ends where it does. All but the first mean that it is cut, or absent. */
typedef enum {
    STACK_COMPLETE,
    STACK_NO_UNWIND_INFO,
    STACK_NO_FRAME_POINTER,
    STACK_BAD_FRAME,
    STACK_TOO_DEEP,
    STACK_UNREADABLE,
    STACK_MOVED,
    STACK_SWITCHED,
    STACK_NOT_STOPPED,
    STACK_SPARED,
    STACK_TRACED,
    STACK_LATE,
    STACK_END_COUNT
} StackEnd;

typedef enum {
    SAMPLE_IDLE_RULE = 1 << 0,    /* a rule knows it as a wait for work */
    SAMPLE_AWAITS_INPUT = 1 << 1, /* I/O that nobody owes it: events, clients, a terminal */
    SAMPLE_TIMED = 1 << 2,        /* the wait has a timeout, so it cannot deadlock */
    SAMPLE_DELEGATED = 1 << 3,    /* it waits for a thread or process that is sampled too */
    SAMPLE_FROM_PERF = 1 << 4,    /* the stack is the thread's latest perf sample */
    SAMPLE_FROM_CALL = 1 << 5,    /* running, and the stop landed in or just after a system call */
    SAMPLE_ACTIVE_RULE = 1 << 6,  /* a rule knows it as a wait within a job */
} SampleFlag;

/* The object of a site's samples once it has waited on too many to name. */
#define MANY_OBJECTS "(many others)"

/* What the kernel can be doing for a running thread, other than a system call. */
#define CALL_PAGE_FAULT "page fault"
#define CALL_RECLAIM "memory reclaim"

/* Ids count from 1 in a catalog, and 0 means none. Strings are the catalog's, so equal strings
 * are the same pointer. They are valid UTF-8, but may hold control characters. */
typedef struct {
    const char *object;  /* the thing waited on, or the library function that is running */
    const char *call;    /* the system call; when running, also one of the two below */
    const char *wchan;   /* where the kernel holds a thread in state D */
    const char *operand; /* when running: what its call works on */
    const char *script;  /* that a shell is carrying out */
    uint32_t stack;      /* its innermost frame */
    uint32_t site;       /* the part of the stack that ends in the user's own frame */
    Kind kind;
    uint8_t wait_class; /* WaitClass */
    uint8_t end;        /* StackEnd */
    uint8_t flags;      /* SampleFlag */
    char state;         /* the kernel's letter */
} Sample;

/* What is known of whoever a thread waits for. */
typedef enum {
    LINK_NONE,     /* the wait has no holder */
    LINK_THREAD,   /* `holder` holds the lock, or is being joined */
    LINK_PROCESS,  /* some thread of `holder`'s process does, or is the pipe's other end */
    LINK_CHILDREN, /* any of several sampled children */
    LINK_UNKNOWN,  /* this kind of lock records no owner */
    LINK_CHANGING, /* the lock was passing from one thread to the next */
    LINK_EXITED,   /* the owner no longer exists */
    LINK_OUTSIDE,  /* a process that is not sampled */
    LINK_COUNT
} Link;

/* The names of JSON, recordings and the command line. */
extern const char *const wait_class_names[CLASS_COUNT];
extern const char *const stack_end_names[STACK_END_COUNT];
extern const char *const link_names[LINK_COUNT];

/* Ignores letter case, and takes "I/O" as the listing spells it. */
bool wait_class_parse(const char *name, WaitClass *wait_class);

/* Running, or waiting for a disk: either way the thread is getting its own work done. */
bool sample_is_working(const Sample *sample);

/* On a CPU, but only waiting. */
static inline bool sample_spins(const Sample *sample)
{
    return sample->wait_class == CLASS_RUNNING && sample->kind == KIND_SPIN;
}

/* A call's wait that was over before its descriptor or path could be read. */
static inline bool sample_lacks_object(const Sample *sample)
{
    return sample->wait_class == CLASS_IO && sample->call && !sample->object &&
           (sample->kind == KIND_DISK || sample->kind == KIND_UNKNOWN);
}

/* What it waits on, or works on; or NULL. */
static inline const char *sample_object(const Sample *sample)
{
    return sample->wait_class == CLASS_RUNNING ? sample->operand : sample->object;
}
