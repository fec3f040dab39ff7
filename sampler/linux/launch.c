#include "sampler/linux/launch.h"

#include "profile/error.h"
#include "profile/lists.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void become(char **arguments, const Inheritance *inheritance, int failure_fd)
{
    if (inheritance->ignores_children)
        signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
    execvp(arguments[0], arguments);
    int cause = errno;
    _exit(write(failure_fd, &cause, sizeof cause) < 0);
}

static const char *cure_for_missing(const char *command)
{
    bool is_path = strchr(command, '/');
    if (is_path && access(command, F_OK) == 0)
        return "the file is there, so its interpreter is missing: check its #! line, also for a "
               "CRLF line end";
    if (strchr(command, ' '))
        return "leave out the quotes, or use sh -c '…'";
    if (command[strcspn(command, "=/")] == '=')
        return "set variables before stackpause, or put env before them";
    if (is_path)
        return "check the path";
    return access(command, X_OK) == 0 ? "it is in this folder, so put ./ before it"
                                      : "check its name and PATH, or give its path";
}

bool launch_start(Launch *launch, char **arguments, const Inheritance *inheritance, GError **error)
{
    int failure[2];
    /* Orphans then stay our descendants, which Yama requires of what we may read. */
    prctl(PR_SET_CHILD_SUBREAPER, 1UL);
    *launch = (Launch){.started_ns = clock_now(), .exit_fd = -1};
    if (pipe2(failure, O_CLOEXEC) != 0 || (launch->pid = fork()) < 0)
        return FAIL(error, ERROR_FAILED, "cannot start %s: %s; raise ulimit -u or -n", arguments[0],
                    g_strerror(errno));
    if (launch->pid == 0)
        become(arguments, inheritance, failure[1]);
    close(failure[1]);
    int cause = 0;
    bool failed = read(failure[0], &cause, sizeof cause) > 0;
    close(failure[0]);
    if (!failed) {
        launch->exit_fd = (int)syscall(SYS_pidfd_open, launch->pid, 0);
        return true;
    }
    waitpid(launch->pid, NULL, 0);
    if (cause == ENOENT)
        return FAIL(error, ERROR_NOT_FOUND, "cannot run '%s': not found; %s", arguments[0],
                    cure_for_missing(arguments[0]));
    return FAIL(error, ERROR_NOT_EXECUTABLE,
                "cannot run '%s': %s; it must be an executable file (chmod +x)", arguments[0],
                g_strerror(cause));
}

static int64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

bool launch_reap(Launch *launch)
{
    siginfo_t info = {0};
    /* Looks before it takes, since a plain wait would also take a pause's stop. */
    if (launch->ended || waitid(P_PID, launch->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
        !info.si_pid || info.si_code == CLD_TRAPPED)
        return launch->ended;
    struct rusage usage;
    waitpid(launch->pid, NULL, 0);
    getrusage(RUSAGE_CHILDREN, &usage);
    launch->ended = true;
    launch->status = info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
    launch->real_ns = clock_now() - launch->started_ns;
    launch->user_ns = nanoseconds(usage.ru_utime);
    launch->system_ns = nanoseconds(usage.ru_stime);
    return true;
}

/* Orphans pass to us, so all that the command started is below us. It reaps our zombies. */
static GArray *list_descendants(void)
{
    g_autoptr(GArray) pids = procfs_list_numbers(getpid(), "/proc", G_MAXUINT);
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    GArray *found = g_array_new(false, false, sizeof(int));
    for (guint i = 0; pids && i < pids->len; i++) {
        int pid = g_array_index(pids, int, i);
        ProcStat stat;
        /* A wait for any child could take a stop from the tracing thread. */
        if (procfs_read_stat((Task){pid, pid}, NULL, &stat) &&
            !(stat.state == 'Z' && stat.parent == getpid() && waitpid(pid, NULL, WNOHANG) == pid))
            g_hash_table_insert(parents, GINT_TO_POINTER(pid), GINT_TO_POINTER(stat.parent));
    }
    for (guint i = 0; pids && i < pids->len; i++) {
        void *above = g_hash_table_lookup(parents, GINT_TO_POINTER(g_array_index(pids, int, i)));
        for (guint steps = pids->len; above && above != GINT_TO_POINTER(getpid()); steps--)
            above = steps ? g_hash_table_lookup(parents, above) : NULL;
        if (above)
            g_array_append_val(found, g_array_index(pids, int, i));
    }
    return found;
}

int launch_end_descendants(int64_t grace_ns)
{
    const int64_t dying_ns = 2 * NS_PER_SECOND, check_ns = 10 * NS_PER_MS;
    int64_t kill_ns = clock_now() + grace_ns;
    for (bool is_first = true;; is_first = false) {
        g_autoptr(GArray) pids = list_descendants();
        if (!pids->len || clock_now() > kill_ns + dying_ns)
            return pids->len ? g_array_index(pids, int, 0) : 0;
        FOR_EACH_VALUE (const int, pid, pids) {
            if (is_first && kill(*pid, SIGTERM) == 0)
                kill(*pid, SIGCONT);
            else if (clock_now() >= kill_ns)
                kill(*pid, SIGKILL);
        }
        g_usleep(check_ns / NS_PER_US);
    }
}

int launch_find_stop(int pid)
{
    siginfo_t info = {0};
    waitid(P_PID, pid, &info, WSTOPPED | WNOHANG | WNOWAIT);
    return !info.si_pid ? 0 : info.si_code == CLD_STOPPED ? info.si_status : -1;
}
