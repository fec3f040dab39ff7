/* One thread that computes and waits at two lines, and times all three itself.
 *
 * With ROUNDS it does that many, prints its times to standard error and exits. Without, it serves:
 * "sleep" and "run" then keep it to one of them, and "mix" goes back. With -DFIXED, its lines have
 * moved, and its first wait is a quarter as long. */
#include "tests/targets/target.h"

#include <poll.h>

#ifdef FIXED
#define NAP_US 5000
#line 100
#else
#define NAP_US 20000
#endif

static _Atomic int64_t compute_ns, nap_ns, rest_ns;
static atomic_char wanted = 'm', doing;

static NOINLINE void compute(void)
{
    int64_t began = now_ns();
    spin_until(began + 10 * MILLISECOND);
    compute_ns += now_ns() - began;
}

static NOINLINE void wait_twice(void)
{
    int64_t began = now_ns();
    usleep(NAP_US); /* line: nap */
    int64_t between = now_ns();
    usleep(10000); /* line: rest */
    nap_ns += between - began;
    rest_ns += now_ns() - between;
}

static void *work(void *unused)
{
    for (;;) {
        char task = wanted;
        doing = task;
        if (task != 's')
            compute();
        if (task != 'r')
            wait_twice();
    }
    return unused;
}

static void print_times(FILE *stream)
{
    fprintf(stream, "{\"compute\": %f, \"nap\": %f, \"rest\": %f}", compute_ns / 1e9, nap_ns / 1e9,
            rest_ns / 1e9);
}

static void answer(const char *question)
{
    if (question[0] != '\n')
        wanted = question[0];
    while (doing != wanted)
        poll(NULL, 0, 1);
    print_times(stdout);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        start_thread("worker", work, NULL);
        serve(answer);
    }
    for (long round = argument(argc, argv, 1, 0); round > 0; round--) {
        compute();
        wait_twice();
    }
    print_times(stderr);
    return 0;
}
