/* One thread sends numbered signals to a spinning one, which counts those out of sequence. */
#include "tests/targets/target.h"

#include <signal.h>

enum {
    IN_FLIGHT = 8
};

static atomic_int expected, received, out_of_sequence;

static void receive(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    out_of_sequence += info->si_value.sival_int != expected;
    expected = info->si_value.sival_int + 1;
    received++;
}

static void *spin(void *unused)
{
    spin_until(INT64_MAX);
    return unused;
}

static void *send_all(void *receiver)
{
    for (int sent = 0;;) {
        while (sent - expected < IN_FLIGHT)
            sent += !pthread_sigqueue(*(pthread_t *)receiver, SIGRTMIN, (union sigval){sent});
        usleep(1);
    }
    return NULL;
}

static void answer(const char *question)
{
    (void)question;
    printf("{\"received\": %d, \"out_of_sequence\": %d}", received, out_of_sequence);
}

int main(void)
{
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = receive, .sa_flags = SA_SIGINFO}, NULL);
    pthread_t receiver = start_thread("receiver", spin, NULL);
    start_thread("sender", send_all, &receiver);
    serve(answer);
}
