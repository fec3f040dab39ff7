/* The program of the bakery recordings: a bit of everything that a report can show. It was built
 * with -O2 -g -ffile-prefix-map, so that no view finds this file to quote, and launched with two
 * different numbers of microseconds to knead for. */
#include "tests/targets/target.h"

#include <fcntl.h>
#include <sys/wait.h>

enum {
    ORDERS = 150,
    BAKERS = 3
};

static pthread_mutex_t oven_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t till_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t night_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t night_falls = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t menu_lock = PTHREAD_RWLOCK_INITIALIZER;
static int orders[2];
static int receipts;
static long knead_us;

static NOINLINE void knead(int turns)
{
    if (turns)
        knead(turns - 1);
    else
        spin_until(now_ns() + knead_us * MICROSECOND);
    KEEP_FRAME();
}

static NOINLINE void ring_up(void)
{
    pthread_mutex_lock(&till_mu);
    MUST(write(receipts, "loaf\n", 5) == 5);
    fdatasync(receipts);
    pthread_mutex_unlock(&till_mu);
}

static NOINLINE void bake(void)
{
    pthread_mutex_lock(&oven_mu);
    usleep(3000);
    knead(0);
    ring_up();
    pthread_mutex_unlock(&oven_mu);
}

static void *baker(void *unused)
{
    for (char order; read(orders[0], &order, 1) == 1;) {
        knead(2);
        bake();
    }
    return unused;
}

static void *cashier(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&till_mu);
        usleep(4000);
        pthread_mutex_unlock(&till_mu);
        usleep(6000);
    }
    return unused;
}

static void *night_shift(void *unused)
{
    pthread_mutex_lock(&night_mu);
    for (;;)
        pthread_cond_wait(&night_falls, &night_mu);
    return unused;
}

static void *timekeeper(void *unused)
{
    for (;;)
        usleep(250000);
    return unused;
}

static void *menu_writer(void *unused)
{
    pthread_rwlock_wrlock(&menu_lock);
    return unused;
}

static void send_orders(void)
{
    pthread_setname_np(pthread_self(), "customer");
    for (int i = 0; i < ORDERS; i++) {
        MUST(write(orders[1], "o", 1) == 1);
        usleep(i < ORDERS / 2 ? 2000 : 15000);
    }
    _exit(0);
}

int main(int argc, char **argv)
{
    knead_us = argument(argc, argv, 1, 1000);
    receipts = open("receipts", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    MUST(receipts >= 0 && pipe(orders) == 0);
    if (fork() == 0)
        send_orders();
    close(orders[1]);
    pthread_rwlock_rdlock(&menu_lock);
    start_thread("menu", menu_writer, NULL);
    start_thread("cashier", cashier, NULL);
    start_thread("timekeeper", timekeeper, NULL);
    start_thread("night-1", night_shift, NULL);
    start_thread("night-2", night_shift, NULL);
    pthread_t bakers[BAKERS];
    for (int i = 0; i < BAKERS; i++)
        bakers[i] =
            start_thread((char[]){'b', 'a', 'k', 'e', 'r', '-', (char)('1' + i), 0}, baker, NULL);
    for (int i = 0; i < BAKERS; i++)
        pthread_join(bakers[i], NULL);
    wait(NULL);
}
