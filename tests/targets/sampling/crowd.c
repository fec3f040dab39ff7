/* Threads that spin, sleep, or wake every 2 to 6 ms, all deep in a stack. Spinners record the gaps
 * in their own running; sleepers count how often they were woken.
 *
 * Usage: crowd [SPINNERS [SLEEPERS [DEPTH [WAKERS [TURN_MS]]]]]. With TURN_MS, the sleepers wake in
 * turn, that far apart. */
#include "tests/targets/target.h"

#include <sys/epoll.h>

enum {
    MAX_GAPS = 1 << 20
};

static long depth, turn_ms, sleepers;
static int events;
static pthread_barrier_t started;
static atomic_long gap_count, woken, rounds;
static int32_t gaps_us[MAX_GAPS];

static void spin(void)
{
    for (int64_t before = now_ns(), turn = 1;; turn++) {
        int64_t now = now_ns();
        if (now - before > 5 * MICROSECOND)
            gaps_us[gap_count++ % MAX_GAPS] = (int32_t)((now - before) / MICROSECOND);
        if (turn % 10000 == 0)
            rounds++;
        before = now;
    }
}

/* It keeps its turn even if a tool wakes it early. */
static int ms_until_turn(long turn)
{
    long round_ms = sleepers * turn_ms;
    return (int)(round_ms - (now_ns() / MILLISECOND + turn * turn_ms) % round_ms);
}

static void sleep_long(void)
{
    static atomic_long turns;
    struct epoll_event event;
    for (long turn = turns++;; woken++)
        epoll_wait(events, &event, 1, turn_ms ? ms_until_turn(turn) : -1);
}

static void wake_often(void)
{
    for (;;)
        usleep(2000 + random() % 4000);
}

static NOINLINE void descend(long levels, void (*bottom)(void))
{
    if (levels > 1) {
        descend(levels - 1, bottom);
    } else {
        pthread_barrier_wait(&started);
        bottom();
    }
    KEEP_FRAME();
}

static void *run(void *bottom)
{
    descend(depth, (void (*)(void))bottom);
    return NULL;
}

/* Gaps are those since the last answer. */
static void answer(const char *question)
{
    (void)question;
    long count = atomic_exchange(&gap_count, 0);
    printf("{\"woken\": %ld, \"rounds\": %ld, \"gaps_us\": [", woken, rounds);
    for (long i = 0; i < count && i < MAX_GAPS; i++)
        printf(i ? ",%d" : "%d", gaps_us[i]);
    printf("]}");
}

int main(int argc, char **argv)
{
    long spinners = argument(argc, argv, 1, 1), wakers = argument(argc, argv, 4, 0);
    sleepers = argument(argc, argv, 2, 0);
    depth = argument(argc, argv, 3, 30);
    turn_ms = argument(argc, argv, 5, 0);
    setvbuf(stdout, NULL, _IOFBF, BUFSIZ);
    MUST((events = epoll_create1(0)) >= 0);
    pthread_barrier_init(&started, NULL, spinners + sleepers + wakers + 1);
    for (long i = 0; i < sleepers; i++)
        start_thread("sleeper", run, sleep_long);
    for (long i = 0; i < wakers; i++)
        start_thread("waker", run, wake_often);
    for (long i = 0; i < spinners; i++)
        start_thread("spinner", run, spin);
    pthread_barrier_wait(&started);
    serve(answer);
}
