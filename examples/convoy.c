/* A small program with a problem that a CPU profiler cannot show: four writers queue on a mutex
 * whose holder syncs a file, while one thread prices orders and a pool waits for work.
 *
 * Usage: convoy [SECONDS] */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum {
    WRITERS = 4,
    POOL = 200
};

static pthread_mutex_t log_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t jobs_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t jobs_ready = PTHREAD_COND_INITIALIZER;
static sem_t orders;
static atomic_bool closing;
static atomic_ulong total;
static int log_fd;

static NOINLINE unsigned long crunch(unsigned long seed)
{
    for (int i = 0; i < 30000; i++)
        seed = seed * 6364136223846793005UL + (seed >> 31);
    return seed;
}

static NOINLINE void price_basket(void)
{
    total += crunch(total + 1);
}

static void *pricer(void *unused)
{
    pthread_setname_np(pthread_self(), "pricer");
    while (sem_wait(&orders) == 0)
        price_basket();
    return unused;
}

static NOINLINE void log_append(const char *record, size_t size)
{
    pthread_mutex_lock(&log_mu);
    if (write(log_fd, record, size) < 0 || fdatasync(log_fd) != 0)
        perror("convoy");
    pthread_mutex_unlock(&log_mu);
    total++;
}

static NOINLINE void save_order(void)
{
    static const char record[] = "one order\n";
    log_append(record, sizeof record - 1);
    sem_post(&orders);
}

static void *writer(void *unused)
{
    pthread_setname_np(pthread_self(), "writer");
    while (!closing)
        save_order();
    return unused;
}

static NOINLINE void next_job(void)
{
    pthread_mutex_lock(&jobs_mu);
    pthread_cond_wait(&jobs_ready, &jobs_mu);
    pthread_mutex_unlock(&jobs_mu);
}

static void *pool(void *unused)
{
    pthread_setname_np(pthread_self(), "pool");
    while (!closing)
        next_job();
    return unused;
}

static void close_down(int number)
{
    closing = number;
}

int main(int argc, char **argv)
{
    /* /var/tmp, since /tmp may be in memory. */
    char path[] = "/var/tmp/convoy-XXXXXX.log";
    log_fd = mkstemps(path, sizeof ".log" - 1);
    if (log_fd < 0) {
        perror(path);
        return 1;
    }
    sem_init(&orders, 0, 0);
    signal(SIGALRM, close_down);
    signal(SIGINT, close_down);
    signal(SIGTERM, close_down);
    alarm(argc > 1 ? strtoul(argv[1], NULL, 10) : 2);

    pthread_t threads[1 + WRITERS + POOL];
    for (int i = 1 + WRITERS + POOL; i-- > 0;)
        pthread_create(&threads[i], NULL, i == 0 ? pricer : i <= WRITERS ? writer : pool, NULL);
    for (int i = 1; i <= WRITERS; i++)
        pthread_join(threads[i], NULL);
    return unlink(path);
}
