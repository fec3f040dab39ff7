/* One thread holds a lock and works, at first in morning() and after any question in evening().
 * Another waits for that lock, a third reads a pipe, and a fourth is idle. */
#include "tests/targets/target.h"

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_held;
static atomic_bool is_evening;
static int never_written[2];

static NOINLINE void morning(void)
{
    while (!is_evening)
        continue;
}

static NOINLINE void evening(void)
{
    while (is_evening)
        continue;
}

static void *work(void *unused)
{
    pthread_mutex_lock(&gate);
    is_held = 1;
    morning();
    evening();
    return unused;
}

static NOINLINE void pass_gate(void)
{
    pthread_mutex_lock(&gate);
    KEEP_FRAME();
}

static void *queue(void *unused)
{
    pass_gate();
    return unused;
}

static void *read_pipe(void *unused)
{
    char byte;
    MUST(read(never_written[0], &byte, 1) == 1);
    return unused;
}

static void *doze(void *unused)
{
    sleep(3600);
    return unused;
}

static void answer(const char *question)
{
    (void)question;
    is_evening = 1;
    printf("{}");
}

int main(void)
{
    MUST(pipe(never_written) == 0);
    start_thread("worker", work, NULL);
    while (!is_held)
        sched_yield();
    start_thread("queuer", queue, NULL);
    start_thread("reader", read_pipe, NULL);
    start_thread("\033[2J\xe7\x95\x8c%s", doze, NULL);
    serve(answer);
}
