#include "cli/signals.h"

#include "sampler/sampler.h"

#include <sys/signalfd.h>
#include <unistd.h>

static bool is_ignored(int number)
{
    struct sigaction action;
    return sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

int signals_take(Inheritance *inheritance)
{
    static const int always[] = {SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGQUIT};
    static const int unless_ignored[] = {SIGHUP, SIGTSTP, SIGTTIN, SIGTTOU}; /* as under nohup */
    sigset_t taken;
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
    return signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
}

int signals_read(int fd)
{
    struct signalfd_siginfo info;
    return read(fd, &info, sizeof info) == sizeof info ? (int)info.ssi_signo : 0;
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
