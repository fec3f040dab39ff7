/* Has the kernel list each fork, exec and exit below some threads, through perf. No pause could:
 * most processes that a script starts live for a millisecond. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    LOGGED_FORK,
    LOGGED_EXEC,
    LOGGED_EXIT,
    LOGGED_LOSS
} LoggedKind;

typedef struct {
    int64_t time_ns;
    LoggedKind kind;
    int pid;
    int parent_pid; /* these two are of a fork */
    int parent_tid;
    unsigned lost;    /* entries that there was no room for */
    char command[16]; /* of an exec */
} Logged;

typedef struct ProcessLog ProcessLog;

/* NULL where perf is not permitted, or would slow each fork down. The first takes about 10 ms. With
 * `own_children`, it has whatever the calling thread starts from now on. */
ProcessLog *process_log_new(bool own_children);
void process_log_free(ProcessLog *log);

/* Adds the threads, and whatever they start from now on. All of them, or else none. */
bool process_log_add(ProcessLog *log, const GArray *tids);

/* Of Logged, in order: what has happened since the last call. */
GArray *process_log_take(ProcessLog *log);
