#include "cli/signals.h"

#include "sampler/sampler.h"

#include <fcntl.h>
#include <unistd.h>

static sigset_t taken;
static int arrivals[2];

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

int signals_take(Inheritance *inheritance)
{
    static const int always[] = {SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGQUIT};
    static const int unless_ignored[] = {SIGHUP, SIGTSTP, SIGTTIN, SIGTTOU}; /* as under nohup */
    sigemptyset(&taken);
    for (size_t i = 0; i < G_N_ELEMENTS(always); i++)
        sigaddset(&taken, always[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(unless_ignored); i++) {
        if (!is_ignored(unless_ignored[i]))
            sigaddset(&taken, unless_ignored[i]);
    }
    sigset_t blocked = taken;
    sampler_add_signals(&blocked);
    /* A failed write is then an error, and the run is not lost to it. */
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &inheritance->blocked);
    inheritance->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    return pipe2(arrivals, O_CLOEXEC | O_NONBLOCK) == 0 ? arrivals[0] : -1;
}

/* A signalfd would do, but any signal wakes whoever polls one. The SIGCHLD of each stop would then
 * wake the main thread at the expense of the thread being stopped. */
static void *forward(void *unused)
{
    for (int number; sigwait(&taken, &number) == 0;) {
        if (write(arrivals[1], &number, sizeof number) < 0)
            continue; /* thousands are unread already */
    }
    return unused;
}

void signals_begin(void)
{
    g_thread_unref(g_thread_new("sp-signals", forward, NULL));
}

int signals_read(int fd)
{
    int number;
    return read(fd, &number, sizeof number) == sizeof number ? number : 0;
}

void signals_stop_self(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
}
