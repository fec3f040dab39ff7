/* The main thread, whose stack is at the very top without address randomisation, takes turns
 * between two functions. */
#include "tests/targets/target.h"

static NOINLINE void first_half(void)
{
    spin_until(now_ns() + 7 * MILLISECOND);
    KEEP_FRAME();
}

static NOINLINE void second_half(void)
{
    spin_until(now_ns() + 6 * MILLISECOND);
    KEEP_FRAME();
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (;;) {
        first_half();
        second_half();
    }
}
