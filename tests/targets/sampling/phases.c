/* Thread "subject" computes, reads a pipe, waits for a lock and sleeps, and times each.
 *
 * Usage: phases [UNIT_US [ON_BEAT]]. Phases last a few units. On the beat, a cycle is ten. */
#include "tests/targets/sampling/own_clock.h"

#include <sys/prctl.h>

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static int requests[2], replies[2];
static int64_t unit_ns;
static long on_beat;
static _Atomic int64_t io_ns, lock_ns, sleep_ns, cycle_end_ns;

static int64_t units(int count)
{
    return on_beat ? count * unit_ns : count * unit_ns / 2 + random() % (count * unit_ns);
}

static struct timespec timespec_of(int64_t ns)
{
    return (struct timespec){ns / (1000 * MILLISECOND), ns % (1000 * MILLISECOND)};
}

static void *partner(void *unused)
{
    for (char byte; read(requests[0], &byte, 1) == 1;) {
        struct timespec before_reply = timespec_of(units(3)), before_unlock = timespec_of(units(2));
        pthread_mutex_lock(&gate);
        nanosleep(&before_reply, NULL);
        MUST(write(replies[1], &byte, 1) == 1);
        nanosleep(&before_unlock, NULL);
        pthread_mutex_unlock(&gate);
    }
    return unused;
}

static NOINLINE void compute(void)
{
    spin_until(now_ns() + units(3));
}

static NOINLINE void fetch(void)
{
    char byte = 0;
    MUST(write(requests[1], &byte, 1) == 1);
    TIME_BLOCKED(io_ns, MUST(read(replies[0], &byte, 1) == 1)); /* line: io */
}

static NOINLINE void pass_gate(void)
{
    TIME_BLOCKED(lock_ns, pthread_mutex_lock(&gate)); /* line: lock */
    pthread_mutex_unlock(&gate);
}

static NOINLINE void rest(void)
{
    int64_t now = now_ns(), beat = 10 * unit_ns;
    struct timespec length = timespec_of(on_beat ? beat - now % beat : units(1));
    TIME_BLOCKED(sleep_ns, nanosleep(&length, NULL)); /* line: sleep */
}

static void *subject(void *unused)
{
    for (;;) {
        compute();
        fetch();
        pass_gate();
        rest();
        cycle_end_ns = now_ns();
    }
    return unused;
}

static void answer(const char *question)
{
    (void)question;
    int64_t io = io_ns, lock = lock_ns, slept = sleep_ns;
    printf("{\"running\": %ld, \"io\": %ld, \"lock\": %ld, \"sleep\": %ld}",
           cycle_end_ns - io - lock - slept, io, lock, slept);
}

int main(int argc, char **argv)
{
    unit_ns = argument(argc, argv, 1, 1000) * MICROSECOND;
    on_beat = argument(argc, argv, 2, 0);
    cycle_end_ns = now_ns();
    prctl(PR_SET_TIMERSLACK, 1UL);
    MUST(pipe(requests) == 0 && pipe(replies) == 0);
    start_thread("partner", partner, NULL);
    start_thread("subject", subject, NULL);
    serve(answer);
}
