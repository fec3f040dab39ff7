/* A thread waits on each of the C library's primitives. The main thread holds every lock. */
#include "tests/targets/waits/waiter.h"

#include <semaphore.h>

static pthread_mutex_t plain_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t recursive_mu, checked_mu, adaptive_mu, inherit_mu, robust_mu, shared_mu;
static pthread_mutex_t retaken_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t jobs_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t jobs_ready = PTHREAD_COND_INITIALIZER;
static pthread_cond_t signalled = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t written_rw = PTHREAD_RWLOCK_INITIALIZER;
static pthread_rwlock_t read_rw = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t start_line;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static sem_t tokens;
static pthread_t joined;
static atomic_int steps;
static struct {
    long entries[20];
    pthread_mutex_t mu;
} cache = {.mu = PTHREAD_MUTEX_INITIALIZER};

/* musl has no adaptive kind. */
#ifndef __GLIBC__
#define PTHREAD_MUTEX_ADAPTIVE_NP PTHREAD_MUTEX_NORMAL
#endif

#define LOCKER(name, mutex)                                                                        \
    WAITER(name)                                                                                   \
    {                                                                                              \
        FOREVER(pthread_mutex_lock(mutex));                                                        \
    }

LOCKER(plain, &plain_mu)         /* line: plain */
LOCKER(recursive, &recursive_mu) /* line: recursive */
LOCKER(checked, &checked_mu)     /* line: checked */
LOCKER(adaptive, &adaptive_mu)   /* line: adaptive */
LOCKER(inherit, &inherit_mu)     /* line: inherit */
LOCKER(robust, &robust_mu)       /* line: robust */
LOCKER(shared, &shared_mu)       /* line: shared */
LOCKER(member, &cache.mu)        /* line: member */

WAITER(timed)
{
    struct timespec deadline = in_an_hour();
    FOREVER(pthread_mutex_timedlock(&plain_mu, &deadline)); /* line: timed */
}

WAITER(retaken)
{
    pthread_mutex_lock(&retaken_mu);
    steps++;
    FOREVER(pthread_cond_wait(&signalled, &retaken_mu)); /* line: retaken */
}

WAITER(reader)
{
    FOREVER(pthread_rwlock_rdlock(&written_rw)); /* line: reader */
}

WAITER(writer)
{
    FOREVER(pthread_rwlock_wrlock(&written_rw)); /* line: writer */
}

WAITER(behind_reader)
{
    FOREVER(pthread_rwlock_wrlock(&read_rw)); /* line: behind_reader */
}

WAITER(printer)
{
    FOREVER(fputs("never", stderr)); /* line: printer */
}

WAITER(condvar)
{
    pthread_mutex_lock(&jobs_mu);
    FOREVER(pthread_cond_wait(&jobs_ready, &jobs_mu)); /* line: condvar */
}

WAITER(semaphore)
{
    FOREVER(sem_wait(&tokens)); /* line: semaphore */
}

WAITER(barrier)
{
    FOREVER(pthread_barrier_wait(&start_line)); /* line: barrier */
}

WAITER(joiner)
{
    FOREVER(pthread_join(joined, NULL)); /* line: joiner */
}

WAITER(second)
{
    FOREVER(pthread_once(&once, abort)); /* line: second */
}

static void hold(pthread_mutex_t *mutex, int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    MUST(pthread_mutexattr_init(&attributes) == 0 && set(&attributes, value) == 0);
    MUST(pthread_mutex_init(mutex, &attributes) == 0 && pthread_mutex_lock(mutex) == 0);
}

static void start_waiters(void)
{
    joined = START(plain);
    START(recursive), START(checked), START(adaptive), START(inherit), START(robust), START(shared);
    START(member), START(timed), START(reader), START(writer), START(behind_reader), START(printer);
    START(condvar), START(semaphore), START(barrier), START(joiner), START(second);
    serve(NULL);
}

int main(void)
{
    hold(&recursive_mu, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    hold(&checked_mu, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    hold(&adaptive_mu, pthread_mutexattr_settype, PTHREAD_MUTEX_ADAPTIVE_NP);
    hold(&inherit_mu, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    hold(&robust_mu, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    hold(&shared_mu, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
    pthread_mutex_lock(&plain_mu);
    pthread_mutex_lock(&cache.mu);
    pthread_rwlock_wrlock(&written_rw);
    pthread_rwlock_rdlock(&read_rw);
    MUST(sem_init(&tokens, 0, 0) == 0 && pthread_barrier_init(&start_line, NULL, 2) == 0);

    START(retaken);
    await_count(&steps, 1);
    pthread_mutex_lock(&retaken_mu);
    pthread_cond_signal(&signalled);
    flockfile(stderr);
    return pthread_once(&once, start_waiters);
}
