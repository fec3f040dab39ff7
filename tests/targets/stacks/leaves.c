/* Sleepers in functions that call nothing, so that on arm64 only a register names their caller.
 * Each thread has the name of its way there. */
#include "tests/targets/target.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define WAIT(call, word, timeout) call(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, timeout)

static int never_set, other_word, file;
static volatile int forever = 1;
static pthread_rwlock_t shelf = PTHREAD_RWLOCK_INITIALIZER;

NOINLINE static void direct(void)
{
    while (forever)
        WAIT(syscall, &never_set, NULL); /* line: direct */
}

NOINLINE static void two_calls(void)
{
    while (forever) {
        syscall(SYS_futex, &other_word, FUTEX_WAKE_PRIVATE, 1);
        WAIT(syscall, &never_set, NULL); /* line: two_calls */
    }
}

NOINLINE static long jump_there(int *word)
{
    return WAIT(syscall, word, NULL);
}

NOINLINE static void tail_call(void)
{
    while (forever)
        jump_there(forever ? &never_set : &other_word);
}

/* Its call returns at once, and leaves a frame that could pass for a sleeper's. */
NOINLINE static void passer_by(int depth)
{
    if (depth)
        passer_by(depth - forever);
    else
        WAIT(syscall, &forever, NULL);
    KEEP_FRAME();
}

NOINLINE static void over_old_frames(void)
{
    char unwritten[96];
    __asm__ volatile("" : : "r"(unwritten) : "memory");
    while (forever)
        WAIT(syscall, &never_set, NULL); /* line: old_frames */
}

NOINLINE static void sized_late(void)
{
    char *unwritten = __builtin_alloca(64 * (size_t)forever);
    __asm__ volatile("" : : "r"(unwritten) : "memory");
    while (forever)
        WAIT(syscall, &never_set, NULL); /* line: alloca */
}

NOINLINE static void reader(void)
{
    pthread_rwlock_rdlock(&shelf); /* line: rwlock */
    KEEP_FRAME();
}

NOINLINE static void locker(void)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    flock(open(path, O_RDONLY), LOCK_EX); /* line: flock */
    KEEP_FRAME();
}

NOINLINE static void *outer(void *name)
{
    static long (*volatile pointer)(long, ...);
    passer_by(forever * 4);
    if (strcmp(name, "direct") == 0)
        direct();
    else if (strcmp(name, "two_calls") == 0)
        two_calls();
    else if (strcmp(name, "tail_call") == 0)
        tail_call();
    else if (strcmp(name, "old_frames") == 0)
        over_old_frames();
    else if (strcmp(name, "alloca") == 0)
        sized_late();
    else if (strcmp(name, "rwlock") == 0)
        reader();
    else if (strcmp(name, "flock") == 0)
        locker();
#ifdef TAKES_ADDRESS
    pointer = syscall;
#endif
    if (pointer)
        WAIT(pointer, &never_set, NULL); /* line: pointer */
    KEEP_FRAME();
    return NULL;
}

static void *thread_function(void *unused)
{
    while (forever)
        WAIT(syscall, &never_set, NULL); /* line: first */
    return unused;
}

int main(int argc, char **argv)
{
    MUST((file = memfd_create("guard", 0)) >= 0 && flock(file, LOCK_EX) == 0);
    MUST(pthread_rwlock_wrlock(&shelf) == 0);
    for (int i = 1; i < argc; i++)
        start_thread(argv[i], strcmp(argv[i], "first") ? outer : thread_function, argv[i]);
    serve(NULL);
}
