/* Threads that sleep deep in stacks whose guards `maps` does not show. One stack is libc's, which
 * has such a guard from glibc 2.42 and Linux 6.13 on. */
#include "tests/targets/target.h"

#include <sys/mman.h>

enum {
    GUARD_INSTALL = 102, /* MADV_GUARD_INSTALL; an older kernel leaves the stack with no guard */
    STACK_SIZE = 4 << 20,
    DEPTH = 200,
};

static pthread_barrier_t arrival;

NOINLINE static void descend(int depth)
{
    char frame[10000];
    __asm__ volatile("" : : "r"(frame) : "memory");
    if (depth > 1) {
        descend(depth - 1);
    } else {
        pthread_barrier_wait(&arrival);
        pause();
    }
    KEEP_FRAME();
}

NOINLINE static void *outer(void *unused)
{
    descend(DEPTH);
    return unused;
}

static void start_on(char *stack, const char *name)
{
    pthread_attr_t attributes;
    pthread_t thread;
    madvise(stack, getpagesize(), GUARD_INSTALL);
    MUST(pthread_attr_init(&attributes) == 0);
    MUST(pthread_attr_setstack(&attributes, stack, STACK_SIZE) == 0);
    MUST(pthread_create(&thread, &attributes, outer, NULL) == 0);
    pthread_setname_np(thread, name);
}

int main(void)
{
    MUST(pthread_barrier_init(&arrival, NULL, 4) == 0);
    char *stacks = mmap(NULL, 2 * (size_t)STACK_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(stacks != MAP_FAILED);
    start_on(stacks, "lower");
    start_on(stacks + STACK_SIZE, "upper");
    start_thread("usual", outer, NULL);
    pthread_barrier_wait(&arrival);
    serve(NULL);
}
