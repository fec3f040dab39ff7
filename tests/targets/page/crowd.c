/* Many threads in several pools, whose mix of work changes every few seconds, and one whose name is
 * markup.
 *
 * Usage: crowd [THREADS] */
#include "tests/targets/target.h"

#include <poll.h>

enum {
    SMALL_STACK = 64 * 1024
};

static pthread_mutex_t cache_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t jobs_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t jobs_ready = PTHREAD_COND_INITIALIZER;

static NOINLINE void *rebuild_cache(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&cache_mu);
        spin_until(now_ns() + 700 * MILLISECOND);
        pthread_mutex_unlock(&cache_mu);
        sleep(4);
    }
    return unused;
}

static NOINLINE void look_up(void)
{
    pthread_mutex_lock(&cache_mu);
    spin_until(now_ns() + 100 * MICROSECOND);
    pthread_mutex_unlock(&cache_mu);
    KEEP_FRAME();
}

static NOINLINE void *handle_requests(void *unused)
{
    for (;;) {
        look_up();
        poll(NULL, 0, 100 + (int)(random() % 700));
    }
    return unused;
}

static NOINLINE void *await_jobs(void *unused)
{
    pthread_mutex_lock(&jobs_mu);
    for (;;)
        pthread_cond_wait(&jobs_ready, &jobs_mu);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, SMALL_STACK);
    pthread_setattr_default_np(&small);
    for (long i = 2; i < argument(argc, argv, 1, 1000); i++) {
        char name[32];
        snprintf(name, sizeof name, "%s-%ld", i % 2 ? "http" : "batch", i / 2);
        start_thread(name, i % 2 ? handle_requests : await_jobs, NULL);
    }
    start_thread("</script><b>x", rebuild_cache, NULL);
    serve(NULL);
}
