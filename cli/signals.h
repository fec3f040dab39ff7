/* Takes what the front relays. A signal goes on to a launched command, or reaches the main thread
 * through a descriptor, or ends us as it would have ended a plain process. */
#pragma once

#include <stdbool.h>

typedef struct {
    int command;                /* its pid, or 0 */
    bool is_switchable;         /* by --paused, which claims SIGUSR1 */
    void (*before_dying)(void); /* may be NULL */
} SignalOptions;

/* Starts a thread, and gives the descriptor. */
int signals_begin(const SignalOptions *options);

/* It has been reaped, so its pid may be another's. */
void signals_forget_command(void);

/* The next that has arrived, or 0. */
int signals_read(int fd);

/* Stops the front as that signal would have, and returns when it is continued. */
void signals_stop_front(int number);

/* To be called often. It keeps the front stopped while the command is, and the other way round,
 * since the shell sees only the front. True while the user has suspended the job. */
bool signals_follow_job(void);

/* The last thing that the sampler does. It does not return while a thread still needs us. */
void signals_end(int status);
