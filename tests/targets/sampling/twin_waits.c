/* A pool whose two waits differ in nothing but one return address. It times both. */
#include "tests/targets/target.h"

enum {
    THREADS = 16
};

static _Atomic int64_t first_ns, second_ns;

static NOINLINE void first(void)
{
    int64_t start = now_ns();
    usleep(3000);
    first_ns += now_ns() - start;
}

static NOINLINE void second(void)
{
    int64_t start = now_ns();
    usleep(3000);
    second_ns += now_ns() - start;
}

static void *subject(void *unused)
{
    for (;;) {
        if (random() % 4)
            second();
        else
            first();
    }
    return unused;
}

static void answer(const char *question)
{
    (void)question;
    printf("{\"first\": %ld, \"second\": %ld}", first_ns, second_ns);
}

int main(void)
{
    for (int i = 0; i < THREADS; i++)
        start_thread("subject", subject, NULL);
    serve(answer);
}
