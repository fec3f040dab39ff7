/* Computes, sleeps, and works in the kernel, 600 ms each. Then it writes when each phase ended,
 * and the CPU time that it had used by then, to the file that is named. */
#include "tests/targets/views/clocks.h"

#include <sys/mman.h>
#include <sys/resource.h>

#define PHASE_NS (600 * MILLISECOND)

static NOINLINE void plan(void)
{
    for (int64_t end_ns = now_ns() + PHASE_NS; now_ns() < end_ns;)
        BURN_CPU(MILLISECOND);
}

static NOINLINE void await_disk(void)
{
    usleep(PHASE_NS / MICROSECOND);
    KEEP_FRAME();
}

static NOINLINE void allocate(void)
{
    const size_t size = 1 << 20;
    for (int64_t end_ns = now_ns() + PHASE_NS; now_ns() < end_ns;)
        munmap(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
               size);
}

static double timeval_seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    void (*const phases[])(void) = {plan, await_disk, allocate};
    int64_t start_ns = now_ns();
    FILE *truth = argc > 1 ? fopen(argv[1], "w") : stdout;
    MUST(truth);
    for (int i = 0; i < 3; i++) {
        struct rusage usage;
        phases[i]();
        getrusage(RUSAGE_SELF, &usage);
        fprintf(truth, "{\"end\": %f, \"user\": %f, \"system\": %f}\n",
                seconds(now_ns() - start_ns), timeval_seconds(usage.ru_utime),
                timeval_seconds(usage.ru_stime));
    }
    return fclose(truth);
}
