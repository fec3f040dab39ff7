/* Deadlocks, and things that only look like them. Usage: deadlocks SCENARIO */
#include "tests/targets/waits/waiter.h"

#include <sched.h>

static pthread_mutex_t accounts_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t ledger_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t index_rw = PTHREAD_RWLOCK_INITIALIZER;
static pthread_t audit_thread;
static atomic_int steps;

WAITER(audit)
{
    await_count(&steps, 2);
    FOREVER(pthread_mutex_lock(&accounts_mu)); /* line: audit */
}

WAITER(transfer)
{
    pthread_mutex_lock(&accounts_mu);
    steps++;
    await_count(&steps, 2);
    FOREVER(pthread_rwlock_rdlock(&index_rw)); /* line: transfer */
}

WAITER(reindex)
{
    pthread_rwlock_wrlock(&index_rw);
    steps++;
    FOREVER(pthread_join(audit_thread, NULL)); /* line: reindex */
}

WAITER(bystander)
{
    FOREVER(pthread_mutex_lock(&accounts_mu)); /* line: bystander */
}

static void cycle(void)
{
    audit_thread = START(audit);
    START(transfer), START(reindex);
    await_count(&steps, 2);
    START(bystander);
}

WAITER(relocker)
{
    pthread_mutex_lock(&accounts_mu);
    FOREVER(pthread_mutex_lock(&accounts_mu)); /* line: relocker */
}

static void relock(void)
{
    START(relocker);
}

/* Some programs use a mutex as a semaphore, which another thread releases. */
WAITER(hopeful)
{
    pthread_mutex_lock(&accounts_mu);
    pthread_mutex_lock(&accounts_mu);
    FOREVER(pause());
}

static void handed_over(void)
{
    START(hopeful);
}

static void release(const char *question)
{
    (void)question;
    printf("%d", pthread_mutex_unlock(&accounts_mu));
}

WAITER(quitter)
{
    pthread_mutex_lock(&accounts_mu);
}

static void exited(void)
{
    pthread_join(START(quitter), NULL);
    START(bystander), START(bystander);
}

/* The child has the lock's bytes, but not the thread that held it. */
static void forked(void)
{
    pthread_mutex_lock(&accounts_mu);
    if (fork() == 0)
        run_bystander(NULL);
}

WAITER(patient)
{
    struct timespec deadline = in_an_hour();
    pthread_mutex_lock(&ledger_mu);
    steps++;
    FOREVER(pthread_mutex_timedlock(&accounts_mu, &deadline));
}

WAITER(partner)
{
    pthread_mutex_lock(&accounts_mu);
    START(patient);
    await_count(&steps, 1);
    FOREVER(pthread_mutex_lock(&ledger_mu));
}

static void timeout(void)
{
    START(partner);
}

/* A real deadlock, but a read lock records no owner. */
WAITER(upgrader)
{
    pthread_rwlock_rdlock(&index_rw);
    FOREVER(pthread_rwlock_wrlock(&index_rw));
}

static void upgrade(void)
{
    START(upgrader);
}

WAITER(helper)
{
    pthread_mutex_lock(&ledger_mu);
    sched_yield();
    pthread_mutex_unlock(&ledger_mu);
}

/* Always in one order, but who holds what changes all the time, and owners keep exiting. */
WAITER(contender)
{
    for (unsigned turn = 0;; turn++) {
        pthread_mutex_t *mutex = turn % 3 ? &accounts_mu : &ledger_mu;
        pthread_mutex_lock(mutex);
        if (mutex == &accounts_mu && turn % 4 == 0)
            pthread_join(START(helper), NULL);
        turn % 5 ? pthread_rwlock_wrlock(&index_rw) : pthread_rwlock_rdlock(&index_rw);
        usleep(20);
        pthread_rwlock_unlock(&index_rw);
        pthread_mutex_unlock(mutex);
    }
}

static void contention(void)
{
    for (int i = 0; i < 8; i++)
        START(contender);
}

int main(int argc, char **argv)
{
    static const Scenario scenarios[] = {
        {"cycle", cycle},           {"relock", relock},           {"exited", exited},
        {"forked", forked},         {"timeout", timeout},         {"upgrade", upgrade},
        {"contention", contention}, {"handed-over", handed_over}, {NULL, NULL}};
    start_scenario(scenarios, argc, argv);
    serve(release);
}
