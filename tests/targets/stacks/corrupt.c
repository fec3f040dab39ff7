/* Threads whose stacks are damaged or absurd. Arguments: "block" or "spin", then the kinds of
 * damage, which name the threads too. Built with frame pointers. */
#include "tests/targets/target.h"

#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum {
    DEPTH = 100000,
    SMASHED_WORDS = 64
};

static volatile int forever = 1;
static bool spins;
static atomic_bool arrived;

NOINLINE static void stay(void)
{
    arrived = true;
    while (forever) {
        if (spins)
            sched_yield();
        else
            pause();
    }
}

NOINLINE static void recurse(int depth, void (*then)(void))
{
    if (depth)
        recurse(depth - forever, then);
    else
        then();
    KEEP_FRAME();
}

NOINLINE static void smash(uintptr_t first, uintptr_t factor)
{
    volatile uintptr_t *frame = __builtin_frame_address(0);
    for (int i = 0; i < SMASHED_WORDS; i++, first *= factor)
        frame[i] = first;
    stay();
    KEEP_FRAME();
}

static void letters(void)
{
    smash(UINT64_C(0x4141414141414141), 1);
}

static void zeros(void)
{
    smash(0, 1);
}

static void noise(void)
{
    smash(UINT64_C(0x9e3779b97f4a7c15), UINT64_C(6364136223846793005));
}

/* Code, but no place that a call returns to. */
static void pointers(void)
{
    smash((uintptr_t)recurse + 1, 1);
}

NOINLINE static void loop(void)
{
    void *volatile *frame = __builtin_frame_address(0);
    frame[0] = (void *)frame;
    stay();
    KEEP_FRAME();
}

/* The signal's context says that it interrupted the return from this very signal. */
static void handler(int number, siginfo_t *information, void *context)
{
    (void)number, (void)information;
#ifdef __aarch64__
    mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
    saved->pc = (uintptr_t)__builtin_return_address(0);
    saved->sp = (uintptr_t)information;
#else
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    saved[REG_RIP] = (greg_t)__builtin_return_address(0);
    saved[REG_RSP] = (greg_t)context;
#endif
    stay();
    KEEP_FRAME();
}

static void signal_loop(void)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};
    MUST(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
}

NOINLINE static void wild_sp(void)
{
    long call = spins ? SYS_sched_yield : SYS_ppoll;
    arrived = true;
#ifdef __aarch64__
    __asm__ volatile("mov x8, %0; mov x0, -3; mov sp, x0; mov x29, 1; mov x1, 0; mov x2, 0;"
                     "mov x3, 0; 1: mov x0, 0; svc 0; b 1b"
                     :
                     : "r"(call));
#else
    __asm__ volatile("mov $-3, %%rsp; mov $1, %%rbp; xor %%r10, %%r10;"
                     "1: mov %0, %%rax; syscall; jmp 1b"
                     :
                     : "b"(call), "D"(0), "S"(0), "d"(0));
#endif
}

static void deep(void)
{
    recurse(DEPTH, stay);
}

static const struct {
    const char *name;
    void (*damage)(void);
} kinds[] = {
    {"letters", letters},   {"zeros", zeros}, {"noise", noise},
    {"pointers", pointers}, {"loop", loop},   {"signal_loop", signal_loop},
    {"wild_sp", wild_sp},   {"deep", deep},   {"healthy", stay},
};

static void *outer(void *kind)
{
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(kinds[i].name, kind) == 0)
            recurse(SMASHED_WORDS, kinds[i].damage);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_attr_t roomy;
    MUST(pthread_attr_init(&roomy) == 0 && pthread_attr_setstacksize(&roomy, 16 << 20) == 0);
    MUST(argc > 1 && pthread_setattr_default_np(&roomy) == 0);
    spins = strcmp(argv[1], "spin") == 0;
    for (int i = 2; i < argc; i++) {
        arrived = false;
        start_thread(argv[i], outer, argv[i]);
        while (!arrived)
            usleep(500);
    }
    serve(NULL);
}
