/* Threads called "subject" make a cheap system call after every 10 us of work, and time both.
 *
 * Usage: cheap_calls [THREADS] */
#include "tests/targets/target.h"

#include <sys/syscall.h>

static _Atomic int64_t call_ns, work_ns;

static NOINLINE void cheap_call(void)
{
    syscall(SYS_getppid);
    KEEP_FRAME();
}

static void *subject(void *unused)
{
    for (;;) {
        int64_t start = now_ns(), calls = 0;
        for (int i = 0; i < 100; i++) {
            spin_until(now_ns() + 10 * MICROSECOND);
            /* The first pair of readings measures what a reading costs. */
            int64_t first = now_ns(), before = now_ns();
            cheap_call();
            calls += now_ns() - before - (before - first);
        }
        call_ns += calls;
        work_ns += now_ns() - start - calls;
    }
    return unused;
}

static void answer(const char *question)
{
    (void)question;
    printf("{\"call\": %ld, \"work\": %ld}", call_ns, work_ns);
}

int main(int argc, char **argv)
{
    for (long i = argument(argc, argv, 1, 1); i > 0; i--)
        start_thread("subject", subject, NULL);
    serve(answer);
}
