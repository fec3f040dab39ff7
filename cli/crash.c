#include "cli/crash.h"

#include "cli/commands/commands.h"
#include "cli/output.h"
#include "cli/stream.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* Below this, the C library's debug information alone may not fit. */
    TIGHT_BYTES = 128 << 20,
    /* What glibc gives a thread under ulimit -s unlimited. */
    SMALL_STACK_BYTES = 2 << 20
};

/* The front sees what the sampler writes here. */
static struct {
    Launch launch;
    bool has_given_up; /* and has said why */
    bool has_finished;
} unshared, *shared = &unshared;

static rlim_t memory_limit(void)
{
    struct rlimit space, data;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return MIN(space.rlim_max, data.rlim_max);
}

/* GLib ends us only for want of memory or of a thread, so this allocates nothing. */
static void give_up(const char *domain, GLogLevelFlags level, const char *message, void *unused)
{
    (void)domain, (void)level, (void)unused;
    const char *line = strstr(message, "thread")
                           ? "stackpause: cannot start a thread; raise ulimit -u, ulimit -v or the "
                             "container's limit on pids\n"
                           : "stackpause: out of memory; raise ulimit -v or ulimit -d\n";
    stream_write_all(STDERR_FILENO, line, strlen(line));
    shared->has_given_up = true;
    _exit(EXIT_FAILURE);
}

void crash_prepare(void)
{
    void *page =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    shared = page == MAP_FAILED ? shared : page;
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, give_up, NULL);
    g_log_set_handler(NULL, G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, give_up, NULL);
    /* Jansson would leave out what it cannot allocate, in silence. */
    json_set_alloc_funcs(g_malloc, g_free);
}

void crash_fit_limits(void)
{
    static const int resources[] = {RLIMIT_AS, RLIMIT_DATA};
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        struct rlimit limit;
        getrlimit(resources[i], &limit);
        setrlimit(resources[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
    if (memory_limit() == RLIM_INFINITY)
        return;
    /* Each thread would reserve a stack of ulimit -s, and a heap of 64 MiB. */
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK_BYTES);
    pthread_setattr_default_np(&attributes);
#ifdef M_ARENA_MAX
    mallopt(M_ARENA_MAX, 1);
#endif
    if (memory_limit() < TIGHT_BYTES)
        output_message("ulimit leaves %ju MiB of memory, so names and stacks may be missing; raise "
                       "it, or set it with -S so that it binds only the command",
                       (uintmax_t)memory_limit() >> 20);
}

void crash_note_launch(const Launch *launch)
{
    shared->launch = *launch;
}

void crash_note_finish(void)
{
    shared->has_finished = true;
}

static const char *explain(int number)
{
    if (number == SIGKILL)
        return "unless somebody killed it, the machine or the container ran out of memory";
    if (number == SIGSYS)
        return "a seccomp filter forbids one of its calls; run stackpause outside the sandbox";
    return memory_limit() == RLIM_INFINITY
               ? "that is a bug in stackpause; please report it, with the command line"
               : "it probably ran out of memory; raise ulimit -v or ulimit -d";
}

/* The command is our child now. The terminal's signals have reached it by themselves. */
static int await_command(int pid)
{
    sigset_t all;
    sigfillset(&all);
    for (siginfo_t arrived;;) {
        int status = 0;
        int found = waitpid(pid, &status, WNOHANG | WUNTRACED);
        if (found && !WIFSTOPPED(status))
            return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        if (found)
            raise(SIGSTOP);
        int number = sigwaitinfo(&all, &arrived);
        bool is_ours = number == SIGINT || number == SIGUSR1 || number == SIGUSR2;
        if (number > 0 && !is_ours && arrived.si_code <= 0 && arrived.si_pid != getpid())
            kill(pid, number);
    }
}

int crash_outlive(int status)
{
    const Launch *launch = &shared->launch;
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (shared->has_finished && !number)
        return status;
    /* libdw exits when it lacks memory. */
    if (!shared->has_given_up)
        output_message("the sampler has died (%s): %s",
                       number ? g_strsignal(number) : "a library made it exit", explain(number));
    if (launch->pid <= 0)
        return status;
    int commands_status = launch->ended ? launch->status : await_command(launch->pid);
    return W_EXITCODE(commands_status ?: EXIT_LAUNCH_FAILED, 0);
}
