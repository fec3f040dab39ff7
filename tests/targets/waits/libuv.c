/* An event loop, its pool after one job, and threads on libuv's primitives. */
#include "tests/targets/waits/waiter.h"

#include <uv.h>

static uv_mutex_t state_mu;
static uv_sem_t tokens;
static atomic_int steps;

static void work(uv_work_t *request)
{
    (void)request;
    prctl(PR_SET_NAME, "pool");
    steps++;
}

WAITER(loop)
{
    static uv_async_t wake;
    static uv_work_t request;
    uv_async_init(uv_default_loop(), &wake, NULL);
    uv_queue_work(uv_default_loop(), &request, work, NULL);
    FOREVER(uv_run(uv_default_loop(), UV_RUN_DEFAULT)); /* line: loop */
}

WAITER(mutex)
{
    uv_mutex_lock(&state_mu); /* line: mutex */
    abort();
}

WAITER(semaphore)
{
    uv_sem_wait(&tokens); /* line: semaphore */
    abort();
}

int main(void)
{
    MUST(uv_mutex_init(&state_mu) == 0 && uv_sem_init(&tokens, 0) == 0);
    uv_mutex_lock(&state_mu);
    START(loop), START(mutex), START(semaphore);
    await_count(&steps, 1);
    serve(NULL);
}
