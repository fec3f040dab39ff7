/* For a build with a leak checker. Its only allocation is known to a thread that still runs at
 * exit, so the checker finds a leak unless it can stop that thread. */
#include "tests/targets/target.h"

static atomic_int has_allocated;

static void *keep(void *unused)
{
    void *volatile kept = malloc(64);
    for (has_allocated = 1; kept;)
        continue;
    return unused;
}

int main(void)
{
    start_thread("keeper", keep, NULL);
    while (!has_allocated)
        usleep(100);
    return usleep(3000);
}
