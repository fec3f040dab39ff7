/* Threads that do nothing but allocate, and so queue for musl's one lock. */
#include "tests/targets/waits/waiter.h"

WAITER(allocator)
{
    for (void *volatile block;;)
        block = malloc(100), free(block); /* line: allocator */
}

int main(void)
{
    for (int i = 0; i < 8; i++)
        START(allocator);
    serve(NULL);
}
