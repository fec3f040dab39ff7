/* Stops every thread of a process again and again, with no care, as other tools do. Tests use it
 * to show that their targets can be harmed.
 *
 * Usage: plain_stops PID ROUNDS */
#include "sampler/linux/procfs.h"

#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static void stop(int tid)
{
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0)
        return;
    g_usleep(100);
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    waitpid(tid, NULL, __WALL);
    ptrace(PTRACE_DETACH, tid, NULL, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int pid = (int)strtol(argv[1], NULL, 10);
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    for (long rounds = strtol(argv[2], NULL, 10); rounds > 0; rounds--) {
        g_autoptr(GArray) tids = procfs_list_numbers(pid, path, G_MAXUINT);
        for (guint i = 0; tids && i < tids->len; i++)
            stop(g_array_index(tids, int, i));
        g_usleep(g_random_int_range(0, 1000));
    }
    return 0;
}
