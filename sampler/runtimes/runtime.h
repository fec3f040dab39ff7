/* The seam for runtimes: each reads its language's frames and locks out of a process's memory.
 *
 * It runs within the pause, while the thread holds still, and fills in snapshot/language.h. It sees
 * the process only through an Excerpt, and may be abandoned in any read of that. So what it keeps
 * must be whole between any two reads. The bytes may be garbage. */
#pragma once

#include "sampler/runtimes/excerpt.h"

/* One thread, whose native stack has just been copied. */
typedef struct {
    Snapshot *snapshot;
    Excerpt *memory;
    int tid;          /* in the process's own PID namespace */
    const char *name; /* the kernel's */
    uint64_t pause;   /* its serial number */
} Visit;

enum {
    OWNER_UNKNOWN = -1
};

/* A task that has a stack of its own, and mostly no thread. */
typedef struct {
    uint64_t identity;
    const char *group; /* interned */
    uint32_t weight;   /* how many it stands for */
    bool has_run;      /* since it was last read */
    bool is_on_thread; /* where it is sampled; the rest is then unset */
    bool is_queued;    /* for a thread */
    GBytes *callers;   /* as in LanguageStack, and the runtime's own; NULL if it kept changing */
    StackEnd end;
    uint64_t object; /* the address of what it waits for, or 0 */
    int fd;          /* that it waits on, or -1 */
    bool is_writing;
    bool may_tick;   /* what it waits for may be a timer */
    bool is_serving; /* a request */
} LanguageTask;

typedef struct {
    const char *symbol; /* that its module exports, in any version; NULL for Go, which has a note */

    /* Gives what it keeps for one process. Or NULL, with a name such as "Python 3.8" for g_free()
     * in `unknown`, if this version cannot be read. With neither, it is tried again later. */
    void *(*open)(const Mappings *mappings, const CodeRegion *region, Excerpt *memory,
                  char **unknown);
    void (*close)(void *instance);

    /* What it can do before the thread is held. It has no snapshot yet. May be NULL. */
    void (*prepare)(void *instance, const Visit *visit);

    /* Whether there is any reason for read_stack(). */
    bool (*may_run)(void *instance, const Snapshot *snapshot, int tid);
    LanguageStack (*read_stack)(void *instance, const Visit *visit);

    /* For a stack that was left unfinished: at once, but with the thread released. */
    void (*finish_stack)(void *instance, const Visit *visit);

    /* After that: the thread's whole name, for g_free(); or NULL. May be NULL. */
    char *(*read_name)(void *instance, const Visit *visit);

    /* Appends each LanguageTask, or a random choice of about `most`. It has no snapshot. May be
     * NULL. */
    void (*read_tasks)(void *instance, const Visit *visit, guint most, GArray *tasks);

    /* For a thread in a futex wait, after read_stack(). It and the next may be NULL. */
    LanguageWait (*read_wait)(void *instance, const Visit *visit);

    /* The id of the thread that holds it now, or that is being joined; 0 if it is free; or
     * OWNER_UNKNOWN. */
    int (*find_owner)(void *instance, Excerpt *memory, const LanguageWait *wait);
} Runtime;

/* The first module that is a runtime's, and that runtime; or NULL. */
const CodeRegion *runtime_find(const Mappings *mappings, const Runtime **runtime);

/* Where the process has an exported symbol, or 0. */
uint64_t runtime_find_symbol(const Mappings *mappings, const char *name);

/* The id of the thread that a pthread_t stands for, or 0. */
int runtime_read_thread_id(Excerpt *memory, uint64_t thread);

extern const Runtime python_runtime, java_runtime, go_runtime;
