/* Work that is over before a stop can arrive. It times that work.
 *
 * Usage: brief_work WORK_US [IN_NEW_THREADS]. Thread "subject" works between short waits, or starts
 * and joins a thread for each piece. */
#include "tests/targets/target.h"

#include <sys/prctl.h>

static int64_t piece_ns;
static long in_new_threads;
static _Atomic int64_t work_ns;

static NOINLINE void *piece_of_work(void *unused)
{
    int64_t start = now_ns();
    spin_until(start + piece_ns);
    work_ns += now_ns() - start;
    return unused;
}

static void *subject(void *unused)
{
    for (pthread_t thread;;) {
        if (in_new_threads) {
            MUST(pthread_create(&thread, NULL, piece_of_work, NULL) == 0);
            MUST(pthread_join(thread, NULL) == 0);
        } else {
            piece_of_work(NULL);
            usleep(80);
        }
    }
    return unused;
}

static void answer(const char *question)
{
    (void)question;
    printf("{\"work\": %ld, \"now\": %ld}", work_ns, now_ns());
}

int main(int argc, char **argv)
{
    piece_ns = argument(argc, argv, 1, 20) * MICROSECOND;
    in_new_threads = argument(argc, argv, 2, 0);
    prctl(PR_SET_TIMERSLACK, 1UL);
    start_thread("subject", subject, NULL);
    serve(answer);
}
