/* Eight workers whose jobs compute and then wait. It answers with their blocked and CPU time.
 *
 * Usage: pool WAIT PERIOD_US
 * WAIT is how a job waits: sleep, reply (on a condition variable, as the queue does), lock, or
 * none. A job is queued in each period. */
#include "tests/targets/views/clocks.h"

#include <stdbool.h>

enum {
    WORKERS = 8,
    SERVICE_US = 2000,
    WAIT_US = 6000
};

static const char *how;
static long period_us;
static long queued;
static pthread_mutex_t queue_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
static pthread_mutex_t table_mu = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int64_t wait_total_ns;
static _Atomic int64_t service_total_ns;

static NOINLINE void next_job(void)
{
    pthread_mutex_lock(&queue_mu);
    while (!queued)
        pthread_cond_wait(&queue_filled, &queue_mu);
    queued--;
    pthread_mutex_unlock(&queue_mu);
    KEEP_FRAME();
}

static NOINLINE void await_reply(void)
{
    pthread_mutex_t reply_mu = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t replied = PTHREAD_COND_INITIALIZER;
    int64_t end_ns = now_ns() + WAIT_US * MICROSECOND;
    struct timespec end = {end_ns / (1000 * MILLISECOND), end_ns % (1000 * MILLISECOND)};
    pthread_mutex_lock(&reply_mu);
    pthread_cond_clockwait(&replied, &reply_mu, CLOCK_MONOTONIC, &end);
    pthread_mutex_unlock(&reply_mu);
}

static NOINLINE void render(int64_t ns)
{
    BURN_CPU(ns);
}

static NOINLINE void handle(void)
{
    bool waits = strcmp(how, "none") != 0;
    bool locks = strcmp(how, "lock") == 0;
    render((waits ? SERVICE_US : SERVICE_US + WAIT_US) * MICROSECOND);
    if (locks)
        pthread_mutex_lock(&table_mu);
    int64_t before_ns = blocked_clock_ns();
    if (strcmp(how, "reply") == 0)
        await_reply();
    else if (waits)
        usleep(WAIT_US);
    wait_total_ns += blocked_clock_ns() - before_ns;
    if (locks)
        pthread_mutex_unlock(&table_mu);
}

static void *work(void *unused)
{
    for (int64_t before_ns = CPU_NS();;) {
        next_job();
        handle();
        int64_t after_ns = CPU_NS();
        service_total_ns += after_ns - before_ns;
        before_ns = after_ns;
    }
    return unused;
}

static void *dispatch(void *unused)
{
    for (;;) {
        usleep(period_us);
        pthread_mutex_lock(&queue_mu);
        queued++;
        pthread_mutex_unlock(&queue_mu);
        pthread_cond_signal(&queue_filled);
    }
    return unused;
}

static void answer(const char *question)
{
    (void)question;
    printf("{\"wait\": %f, \"service\": %f}", seconds(wait_total_ns), seconds(service_total_ns));
}

/* Its threads have no names, so that only their stacks tell the pool from the dispatcher. */
int main(int argc, char **argv)
{
    pthread_t thread;
    MUST(argc == 3);
    how = argv[1];
    period_us = argument(argc, argv, 2, 0);
    for (int i = 0; i <= WORKERS; i++)
        MUST(pthread_create(&thread, NULL, i < WORKERS ? work : dispatch, NULL) == 0);
    serve(answer);
}
