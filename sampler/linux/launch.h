/* Starts the command to be sampled, as the shell would have. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* How signals stood before we changed them. The command gets them back. */
typedef struct {
    sigset_t blocked;
    bool ignores_children;
} Inheritance;

typedef struct {
    int pid;
    int exit_fd; /* readable once it has ended; -1 on kernels before 5.3 */
    int64_t started_ns;

    bool ended;
    int status; /* as a shell gives it */
    int64_t real_ns;
    int64_t user_ns;
    int64_t system_ns;
} Launch;

/* Returns once the command's exec has succeeded. It is not traced until then, so a setuid program
 * keeps its privilege. */
bool launch_start(Launch *launch, char **arguments, const Inheritance *inheritance, GError **error);

/* True if it has ended. Does not wait. */
bool launch_reap(Launch *launch);

/* Sends every descendant of ours SIGTERM, and after `grace_ns` SIGKILL. Reaps our children. Gives a
 * pid that is still there after that, or 0. */
int launch_end_descendants(int64_t grace_ns);

/* The signal that has stopped it; 0 if it runs; -1 if a pause holds it, and so hides that. */
int launch_find_stop(int pid);
