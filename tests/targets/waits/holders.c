/* Locks whose holders do known things. Usage: holders SCENARIO */
#include "tests/targets/waits/waiter.h"

#include <signal.h>
#include <sys/mman.h>

static pthread_mutex_t queue_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t outer_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t *mapped_mu;
static int feed[2];
static atomic_int steps;
static _Atomic int64_t held_ns;

WAITER(feeder)
{
    while (write(feed[1], "x", 1) == 1)
        usleep(100 * 1000);
}

WAITER(consumer)
{
    for (char byte;;) {
        pthread_mutex_lock(&queue_mu);      /* line: consumer_waits */
        MUST(read(feed[0], &byte, 1) == 1); /* line: consumer_reads */
        pthread_mutex_unlock(&queue_mu);
    }
}

static void slow_pipe(void)
{
    MUST(pipe(feed) == 0);
    START(feeder);
    for (int i = 0; i < 5; i++)
        START(consumer);
}

WAITER(last)
{
    char byte;
    pthread_mutex_lock(&queue_mu);
    steps++;
    FOREVER(read(silent_pipe(), &byte, 1)); /* line: last */
}

WAITER(middle)
{
    pthread_mutex_lock(&outer_mu);
    steps++;
    FOREVER(pthread_mutex_lock(&queue_mu)); /* line: middle */
}

WAITER(first)
{
    FOREVER(pthread_mutex_lock(&outer_mu)); /* line: first */
}

static void chain(void)
{
    START(last);
    await_count(&steps, 1);
    START(middle);
    await_count(&steps, 2);
    START(first), START(first);
}

static NOINLINE void compute(int rounds)
{
    for (volatile int i = 0; i < rounds; i++)
        continue;
}

static NOINLINE void under_lock(void)
{
    compute(200000);
    KEEP_FRAME();
}

static NOINLINE void without_lock(void)
{
    compute(200001);
    KEEP_FRAME();
}

WAITER(spinner)
{
    for (;;)
        without_lock();
}

WAITER(cruncher)
{
    for (;;) {
        pthread_mutex_lock(&queue_mu); /* line: cruncher */
        under_lock();
        pthread_mutex_unlock(&queue_mu);
        without_lock();
    }
}

static void short_sections(void)
{
    for (int i = 0; i < 4; i++)
        START(cruncher);
}

WAITER(napper)
{
    for (;;) {
        pthread_mutex_lock(&queue_mu); /* line: napper */
        int64_t taken_ns = now_ns();
        usleep(100); /* line: napper_holds */
        held_ns += now_ns() - taken_ns;
        pthread_mutex_unlock(&queue_mu);
    }
}

/* Each hold is over before a pause is, since the pause also has a running thread to stop. */
static void short_naps(void)
{
    for (int i = 0; i < 4; i++)
        START(napper);
    START(spinner);
}

static pthread_spinlock_t spinlock;

WAITER(busy_waiter)
{
    FOREVER(pthread_spin_lock(&spinlock)); /* line: busy_waiter */
}

static void spinning(void)
{
    MUST(pthread_spin_init(&spinlock, 0) == 0 && pthread_spin_lock(&spinlock) == 0);
    START(busy_waiter);
}

static void tell_held_time(const char *question)
{
    (void)question;
    printf("{\"held\": %lld, \"all\": %lld}", (long long)held_ns, (long long)now_ns());
}

static void shared_memory(void)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    mapped_mu = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    MUST(pthread_mutex_init(mapped_mu, &attributes) == 0 && pthread_mutex_lock(mapped_mu) == 0);
    if (fork() == 0) {
        prctl(PR_SET_NAME, "tenant");
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        FOREVER(pthread_mutex_lock(mapped_mu)); /* line: tenant */
    }
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {{"slow-pipe", slow_pipe},
                                         {"chain", chain},
                                         {"short-sections", short_sections},
                                         {"short-naps", short_naps},
                                         {"spinning", spinning},
                                         {"shared-memory", shared_memory},
                                         {NULL, NULL}};
    start_scenario(scenarios, argc, argv);
    serve(tell_held_time);
}
