/* Threads that each stay beyond a frame that is hard to walk through.
 * Arguments: "block" or "spin", then the kinds of frame, which name the threads too. */
#include "tests/targets/target.h"

#include <alloca.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <ucontext.h>

#define USE(memory) __asm__ volatile("" : : "r"(memory) : "memory")

enum {
    OTHER_STACK_SIZE = 1 << 17
};

static volatile int forever = 1;
static volatile int never;
static const char *volatile empty = "";
static bool spins;
static atomic_bool arrived;
static atomic_bool interruptible;
static int never_written[2];

NOINLINE static void stay(void)
{
    char byte;
    arrived = true;
    while (forever) {
        if (spins)
            sched_yield(); /* a dozen of these share the CPUs, and a stop needs a turn */
        else
            MUST(read(never_written[0], &byte, 1) == 1);
    }
}

/* Leaves return addresses in the memory that later frames reserve and never write. */
NOINLINE static void decoy(int depth)
{
    if (depth)
        decoy(depth - forever);
    KEEP_FRAME();
}

NOINLINE static void with_alloca(void)
{
    USE(alloca(300 * forever));
    stay();
    KEEP_FRAME();
}

/* An earlier, deeper call of the same function has left its return address inside the gap. */
NOINLINE static void twice_called(int size)
{
    USE(alloca(size));
    if (size > 100)
        stay();
    KEEP_FRAME();
}

NOINLINE static void earlier_caller(void)
{
    char depth[400];
    USE(depth);
    twice_called(forever);
    KEEP_FRAME();
}

NOINLINE static void with_stale_call(void)
{
    earlier_caller();
    twice_called(2000 * forever);
    KEEP_FRAME();
}

/* The same, but the true call is through a pointer, so the stale one is the only direct one. */
NOINLINE static void with_stale_call_only(void)
{
    void (*volatile function)(int) = twice_called;
    earlier_caller();
    function(2000 * forever);
    KEEP_FRAME();
}

NOINLINE static void with_alignment(void)
{
    _Alignas(256) char aligned[256];
    USE(aligned);
    stay();
    KEEP_FRAME();
}

NOINLINE static void with_large_frame(void)
{
    char large[300000];
    USE(large);
    stay();
    KEEP_FRAME();
}

NOINLINE static void with_switch(void)
{
    switch (forever + 3) {
    case 0:
        decoy(1);
        break;
    case 1:
        never = 7;
        break;
    case 2:
        never += 2;
        break;
    case 3:
        never ^= 5;
        break;
    case 4:
        stay();
        break;
    case 5:
        never *= 3;
        break;
    default:
        never--;
    }
    KEEP_FRAME();
}

__attribute__((cold)) NOINLINE static void rarely(void)
{
    stay();
    KEEP_FRAME();
}

NOINLINE static void with_cold_part(void)
{
    decoy(1);
    if (forever) {
        rarely();
        never = 3;
    }
    decoy(2);
    KEEP_FRAME();
}

__attribute__((noreturn)) NOINLINE static void never_returns(void)
{
    stay();
    _exit(1);
}

NOINLINE static void with_last_call(void)
{
    never_returns();
}

NOINLINE static void handler(int number)
{
    (void)number;
    stay();
    KEEP_FRAME();
}

NOINLINE static void interrupted(void)
{
    interruptible = true;
    while (forever) {
    }
}

NOINLINE static void with_signal(void)
{
    MUST(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL) == 0);
    interrupted();
    KEEP_FRAME();
}

NOINLINE static void with_siginfo(void)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_SIGINFO};
    MUST(sigaction(SIGUSR1, &action, NULL) == 0);
    interrupted();
    KEEP_FRAME();
}

NOINLINE static void with_alternate_stack(void)
{
    static char memory[OTHER_STACK_SIZE];
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK | SA_SIGINFO};
    MUST(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL) == 0);
    MUST(sigaction(SIGUSR1, &action, NULL) == 0);
    interrupted();
    KEEP_FRAME();
}

#ifdef __GLIBC__
NOINLINE static void coroutine(void)
{
    stay();
    KEEP_FRAME();
}

NOINLINE static void with_coroutine(void)
{
    ucontext_t here;
    ucontext_t there;
    MUST(getcontext(&there) == 0);
    there.uc_stack = (stack_t){.ss_sp = malloc(OTHER_STACK_SIZE), .ss_size = OTHER_STACK_SIZE};
    there.uc_link = &here;
    makecontext(&there, coroutine, 0);
    MUST(swapcontext(&here, &there) == 0);
}
#endif

/* Nearly all prologue, epilogue and PLT stub. */
NOINLINE static void short_function(void)
{
    int kept = forever;
    int also_kept = never;
    never = (int)strlen(empty) + also_kept * kept;
}

NOINLINE static void with_short_calls(void)
{
    short_function(); /* the first call goes through the loader, and may wait for the disk */
    arrived = true;
    while (forever)
        short_function();
}

/* Direct calls, since a search of the stack believes no other kind. */
#define ENTER_IF_ASKED(name)                                                                       \
    if (strcmp(kind, #name) == 0)                                                                  \
    with_##name()

NOINLINE static void *outer(void *kind)
{
    decoy(60);
    ENTER_IF_ASKED(alloca);
    ENTER_IF_ASKED(stale_call);
    ENTER_IF_ASKED(stale_call_only);
    ENTER_IF_ASKED(alignment);
    ENTER_IF_ASKED(large_frame);
    ENTER_IF_ASKED(switch);
    ENTER_IF_ASKED(cold_part);
    ENTER_IF_ASKED(signal);
    ENTER_IF_ASKED(siginfo);
    ENTER_IF_ASKED(alternate_stack);
    ENTER_IF_ASKED(short_calls);
#ifdef __GLIBC__
    ENTER_IF_ASKED(coroutine);
#endif
    ENTER_IF_ASKED(last_call);
    KEEP_FRAME();
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_attr_t roomy;
    MUST(argc > 1 && pipe(never_written) == 0);
    MUST(pthread_attr_init(&roomy) == 0 && pthread_attr_setstacksize(&roomy, 1 << 20) == 0);
    MUST(pthread_setattr_default_np(&roomy) == 0);
    spins = strcmp(argv[1], "spin") == 0;
    for (int i = 2; i < argc; i++) {
        arrived = interruptible = false;
        pthread_t thread = start_thread(argv[i], outer, argv[i]);
        while (!arrived) {
            if (atomic_exchange(&interruptible, false))
                pthread_kill(thread, SIGUSR1);
            usleep(500);
        }
    }
    serve(NULL);
}
