/* The thread "till" goes through calls that time themselves, and answers with their seconds.
 * The thread "nightly" sleeps nearly all the time. */
#include "tests/targets/views/clocks.h"

static _Atomic int64_t price_ns, save_ns, audit_ns, lock_ns, blocked_ns, till_cpu_ns;
static _Atomic int64_t sweep_ns, compact_ns;
static pthread_mutex_t stock_mu = PTHREAD_MUTEX_INITIALIZER;

#define TIMED(total_ns, call)                                                                      \
    do {                                                                                           \
        int64_t start_ns = now_ns();                                                               \
        call;                                                                                      \
        (total_ns) += now_ns() - start_ns;                                                         \
    } while (0)

static NOINLINE void price(int depth)
{
    if (depth)
        price(depth - 1); /* line: recurse */
    else
        BURN_CPU(3 * MILLISECOND);
    KEEP_FRAME();
}

static NOINLINE void flush(int microseconds)
{
    usleep(microseconds); /* line: nap */
    KEEP_FRAME();
}

static NOINLINE void save(void)
{
    flush(12000); /* line: save */
    KEEP_FRAME();
}

static NOINLINE void audit(void)
{
    flush(4000); /* line: audit */
    KEEP_FRAME();
}

static NOINLINE void reserve(void)
{
    int64_t end_ns = now_ns() + 6 * MILLISECOND;
    struct timespec end = {end_ns / (1000 * MILLISECOND), end_ns % (1000 * MILLISECOND)};
    MUST(pthread_mutex_clocklock(&stock_mu, CLOCK_MONOTONIC, &end) != 0);
}

static void *till(void *unused)
{
    for (int64_t start_clock_ns = blocked_clock_ns();;) {
        TIMED(price_ns, price(5));
        TIMED(save_ns, save());
        TIMED(audit_ns, audit());
        TIMED(lock_ns, reserve());
        blocked_ns = blocked_clock_ns() - start_clock_ns;
        till_cpu_ns = CPU_NS();
    }
    return unused;
}

static NOINLINE void sweep(void)
{
    BURN_CPU(3 * MILLISECOND);
}

static NOINLINE void compact(void)
{
    BURN_CPU(MILLISECOND);
}

static void *nightly(void *unused)
{
    for (;;) {
        usleep(50000);
        TIMED(sweep_ns, sweep());
        TIMED(compact_ns, compact());
    }
    return unused;
}

static void answer(const char *question)
{
    (void)question;
    printf("{\"price\": %f, \"save\": %f, \"audit\": %f, \"reserve\": %f, \"blocked\": %f, "
           "\"cpu\": %f, \"sweep\": %f, \"compact\": %f, \"now\": %f}",
           seconds(price_ns), seconds(save_ns), seconds(audit_ns), seconds(lock_ns),
           seconds(blocked_ns), seconds(till_cpu_ns), seconds(sweep_ns), seconds(compact_ns),
           seconds(now_ns()));
}

int main(void)
{
    pthread_mutex_lock(&stock_mu);
    start_thread("till", till, NULL);
    start_thread("nightly", nightly, NULL);
    serve(answer);
}
