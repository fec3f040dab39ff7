/* Two threads that tick. A line of input makes one wait a second for the other's lock, and is
 * answered with the Unix time at which that began. */
#include "tests/targets/target.h"

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER;

static void *tick(void *unused)
{
    for (;; usleep(20000)) {
        pthread_mutex_lock(&ledger); /* line: tick */
        pthread_mutex_unlock(&ledger);
    }
    return unused;
}

static void answer(const char *question)
{
    struct timespec now;
    (void)question;
    pthread_mutex_lock(&ledger);
    clock_gettime(CLOCK_REALTIME, &now);
    sleep(1);
    pthread_mutex_unlock(&ledger);
    printf("%ld.%09ld", now.tv_sec, now.tv_nsec);
}

int main(void)
{
    start_thread("ticker", tick, NULL);
    serve(answer);
}
