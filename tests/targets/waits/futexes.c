/* Futex waits that only newer kernels and C libraries make by themselves. */
#include "tests/targets/waits/waiter.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum {
    CALL_WAITV = 449,
    CALL_WAIT = 455,
    FLAGS = 2 | FUTEX_PRIVATE_FLAG, /* of 32 bits */
    CONTENDED = 2,
    JOINABLE = 2,
    JOIN_STATE_OFFSET = sizeof(void *) == 8 ? 0x628 : 0x220
};

typedef struct {
    uint64_t value, address, flags;
} Word;

static int jobs, quit;
static pthread_mutex_t state_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_t joined;

WAITER(single)
{
    FOREVER(syscall(CALL_WAIT, &jobs, 0L, 0xffffffffL, FLAGS, NULL, 0)); /* line: single */
}

WAITER(locker)
{
    state_mu.__data.__lock = CONTENDED;
    FOREVER(syscall(CALL_WAIT, &state_mu, 2L, 0xffffffffL, FLAGS, NULL, 0)); /* line: locker */
}

WAITER(listed)
{
    Word word = {0, (uintptr_t)&quit, FLAGS};
    FOREVER(syscall(CALL_WAITV, &word, 1, 0, NULL, 0)); /* line: listed */
}

WAITER(either)
{
    Word words[] = {{0, (uintptr_t)&jobs, FLAGS}, {0, (uintptr_t)&quit, FLAGS}};
    FOREVER(syscall(CALL_WAITV, words, 2, 0, NULL, 0)); /* line: either */
}

WAITER(idler)
{
    FOREVER(pause());
}

/* As glibc 2.43 joins. Older ones keep nothing there that a thread needs before it ends. */
WAITER(joiner)
{
    int *state = (int *)(joined + JOIN_STATE_OFFSET); // NOLINT(performance-no-int-to-ptr)
    *state = JOINABLE;
    FOREVER(syscall(SYS_futex, state, FUTEX_WAIT_BITSET, JOINABLE, 0L, 0L, -1)); /* line: joiner */
}

int main(int argc, char **argv)
{
    pthread_mutex_lock(&state_mu);
    if (argc > 1 && strcmp(argv[1], "join") == 0) {
        joined = START(idler);
        START(joiner);
    } else {
        START(single);
        START(locker);
        START(listed);
        START(either);
    }
    serve(NULL);
}
