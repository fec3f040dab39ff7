/* One use of the sampler by a command: checks, launch or attach, signals, and the end. */
#pragma once

#include "cli/progress.h"
#include "cli/settings.h"
#include "sampler/linux/launch.h"

typedef struct {
    Settings *settings;
    Catalog *catalog;
    GMutex mutex; /* guards the catalog, and whatever the listener writes */
    Rules *rules;
    char **debug_directories;
    GArray *pids;
    char *cgroup; /* its folder, or NULL */
    char *command;
    Backlog *backlog; /* of a launch */
    Launch launch;
    Sampler *sampler;
    Progress progress;
    int signal_fd;
    bool is_suspended; /* by job control */
    bool was_interrupted;
    bool off;                   /* by --paused or SIGUSR1 */
    void (*before_stop)(void);  /* called before a signal stops us; may be NULL */
    void (*before_dying)(void); /* likewise before one kills us, but on another thread */
} Session;

/* Finds whatever could go wrong before there is a target. Starts nothing. */
bool session_prepare(Session *session, Settings *settings, GError **error);

/* Launches or attaches. `listener` is called on another thread, with the session's mutex held. */
bool session_start(Session *session, Listener listener, GError **error);

typedef enum {
    SESSION_SAMPLING,
    SESSION_ENDED,
    SESSION_ASKS_REPORT
} SessionState;

/* Waits briefly for something to happen; also for `fd` to be readable, unless it is negative. */
SessionState session_step(Session *session, int fd);

/* Ends sampling. The listener has had every pause when it returns. */
void session_finish(Session *session);

/* Waits for a launched command, which is never killed on our account. Gives its status, or 0. */
int session_await_command(Session *session);

void session_clear(Session *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)
