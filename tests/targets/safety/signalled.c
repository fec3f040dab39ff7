/* Waits that real signals keep ending, in a program with a handler. Each signal has to end one wait
 * with EINTR, and nothing else may.
 *
 * Usage: signalled epoll|sigtimedwait [alternate] [decoy] [seldom]
 * With `decoy`, the handler leaves another epoll set's number where a call's first argument goes.
 */
#include "tests/targets/target.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

enum {
    PATIENCE_MS = 20000
};

static bool uses_epoll, uses_alternate_stack;
static atomic_bool is_masked;
static int leftover = -1;
static int64_t work_ns = 200 * MICROSECOND;
static atomic_long handled, ended, spurious, lost, wrong;

static int handle(void)
{
    handled++;
    return leftover;
}

static int epoll_of(int fd)
{
    int set = epoll_create1(0);
    MUST(epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0);
    return set;
}

/* The signal gets in only during the call, which is how a program avoids missing it. */
static _Noreturn void await_signals(void)
{
    sigset_t none, own;
    struct epoll_event event;
    int set = epoll_of(eventfd(0, 0));
    MUST(sigemptyset(&none) == 0 && sigemptyset(&own) == 0 && sigaddset(&own, SIGUSR1) == 0);
    MUST(pthread_sigmask(SIG_BLOCK, &own, NULL) == 0);
    is_masked = true;
    for (int turn = 0;; turn++) {
        spin_until(now_ns() + 50 * MICROSECOND);
        long before = handled;
        /* As in most loops, no two waits have the same registers. */
        int result = epoll_pwait(set, &event, 1, PATIENCE_MS + turn % 1000, &none);
        bool is_interrupted = result < 0 && errno == EINTR;
        lost += handled - before > is_interrupted;
        spurious += is_interrupted && handled == before;
        wrong += result != 0 && !is_interrupted;
        ended++;
    }
}

static _Noreturn void await_timeouts(void)
{
    sigset_t none;
    sigemptyset(&none);
    for (;; ended++) {
        spin_until(now_ns() + work_ns);
        sigtimedwait(&none, NULL, &(struct timespec){.tv_nsec = 200 * MICROSECOND});
        spurious += errno == EINTR;
        wrong += errno != EINTR && errno != EAGAIN;
    }
}

static void *keep_waiting(void *unused)
{
    static char stack[1 << 17];
    (void)unused;
    if (uses_alternate_stack)
        MUST(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    if (uses_epoll)
        await_signals();
    await_timeouts();
}

static _Noreturn void *keep_signalling(void *waiter)
{
    for (;;) {
        usleep(100);
        if (is_masked)
            pthread_kill(*(pthread_t *)waiter, SIGUSR1);
    }
}

static void answer(const char *question)
{
    if (*question == 'c')
        printf("{\"waits\": %ld}", (long)ended);
    else
        printf("{\"spurious\": %ld, \"lost\": %ld, \"wrong\": %ld}", (long)spurious, (long)lost,
               (long)wrong);
}

int main(int argc, char **argv)
{
    static pthread_t waiter;
    for (int i = 1; i < argc; i++) {
        uses_epoll |= strcmp(argv[i], "epoll") == 0;
        uses_alternate_stack |= strcmp(argv[i], "alternate") == 0;
        work_ns *= strcmp(argv[i], "seldom") == 0 ? 100 : 1;
        leftover = strcmp(argv[i], "decoy") == 0 ? epoll_of(eventfd(1, 0)) : leftover;
    }
    struct sigaction action = {.sa_handler = (void (*)(int))(void (*)(void))handle,
                               .sa_flags = SA_ONSTACK};
    MUST(sigaction(SIGUSR1, &action, NULL) == 0);
    waiter = start_thread("waiter", keep_waiting, NULL);
    if (uses_epoll)
        start_thread("sender", keep_signalling, &waiter);
    while (ended < 3)
        usleep(1000);
    serve(answer);
}
