/* Two threads at the end of one chain of calls: one blocked, one spinning in clock_gettime. */
#include "tests/targets/target.h"

/* Volatile, so that no optimiser learns that a function never returns. */
static volatile int forever = 1;
static atomic_int arrived;
static int never_written[2];

NOINLINE static void block(void)
{
    char byte;
    arrived++;
    while (forever)
        MUST(read(never_written[0], &byte, 1) == 1); /* line: block */
}

NOINLINE static void spin(void)
{
    struct timespec now;
    arrived++;
    while (forever)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

/* Leaves return addresses in the memory that later frames reserve and never write. */
NOINLINE static void decoy(int depth)
{
    if (depth)
        decoy(depth - forever);
    KEEP_FRAME();
}

NOINLINE static void inner(const void *spins)
{
    char unwritten[200];
    __asm__ volatile("" : : "r"(unwritten) : "memory");
    if (spins)
        spin();
    else
        block();
    KEEP_FRAME();
}

NOINLINE static void middle(const void *spins)
{
    inner(spins);
    KEEP_FRAME();
}

NOINLINE static void *outer(void *spins)
{
    decoy(40);
    middle(spins);
    KEEP_FRAME();
    return NULL;
}

int main(void)
{
    MUST(pipe(never_written) == 0);
    start_thread("blocked", outer, NULL);
    start_thread("spinning", outer, never_written);
    while (arrived < 2)
        usleep(1000);
    serve(NULL);
}
