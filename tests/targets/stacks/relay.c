/* Waits a moment in a function named STAGE, and then executes its arguments. */
#include "tests/targets/target.h"

#ifndef STAGE
#define STAGE in_first
#endif

NOINLINE static void STAGE(void)
{
    spin_until(now_ns() + 10 * MILLISECOND);
    usleep(50000);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    STAGE();
    MUST(argc == 1 || execv(argv[1], argv + 1) == 0);
    return 0;
}
