/* Waits that the kernel resumes as restart_syscall once the process has been stopped. */
#include "tests/targets/waits/waiter.h"

#include <poll.h>
#include <semaphore.h>
#include <sys/syscall.h>

enum {
    HOUR_MS = 3600 * 1000,
    WAIT_BITSET = 9, /* as many descriptors as this futex operation's number */
    WAIT_PRIVATE = 128
};

static const struct timespec hour = {3600, 0};
static sem_t tokens;
static int shared_word, private_word = 5;

WAITER(napper)
{
    FOREVER(nanosleep(&hour, NULL)); /* line: napper */
}

WAITER(sleeper)
{
    FOREVER((int)sleep(3600)); /* line: sleeper */
}

WAITER(clock_sleeper)
{
    FOREVER(clock_nanosleep(CLOCK_MONOTONIC, 0, &hour, NULL)); /* line: clock_sleeper */
}

WAITER(poll_sleeper)
{
    FOREVER(poll(NULL, 0, HOUR_MS)); /* line: poll_sleeper */
}

WAITER(poller)
{
    FOREVER(poll(&(struct pollfd){silent_pipe(), POLLIN, 0}, 1, -1)); /* line: poller */
}

WAITER(wide_poller)
{
    struct pollfd set[WAIT_BITSET];
    for (int i = 0; i < WAIT_BITSET; i++)
        set[i] = (struct pollfd){silent_pipe(), POLLIN, 0};
    FOREVER(poll(set, WAIT_BITSET, HOUR_MS)); /* line: wide_poller */
}

WAITER(taker)
{
    struct timespec until = in_an_hour();
    FOREVER(sem_timedwait(&tokens, &until)); /* line: taker */
}

WAITER(shared)
{
    FOREVER(syscall(SYS_futex, &shared_word, 0, 0, &hour)); /* line: shared */
}

WAITER(private)
{
    FOREVER(syscall(SYS_futex, &private_word, WAIT_PRIVATE, 5, &hour)); /* line: private */
}

int main(void)
{
    sem_init(&tokens, 0, 0);
    START(napper);
    START(sleeper);
    START(clock_sleeper);
    START(poll_sleeper);
    START(poller);
    START(wide_poller);
    START(taker);
    START(shared);
    START(private);
    serve(NULL);
}
