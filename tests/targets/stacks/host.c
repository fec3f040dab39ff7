/* Runs inside two libraries in turn, each loaded where the other was.
 * Arguments: the libraries, then the microseconds to stay in each; without them, for ever.
 * ROOT in the environment is a folder to chroot into, once the library is loaded. */
#include "tests/targets/target.h"

#include <dlfcn.h>

typedef void Enter(void (*back)(void));

static char **libraries;
static long stay_us;
static atomic_long visits;
static atomic_long visits_at_same_address;

NOINLINE static void under_first(void)
{
    visits++;
    if (stay_us)
        usleep(stay_us);
    else
        pause();
    KEEP_FRAME();
}

NOINLINE static void under_second(void)
{
    visits++;
    spin_until(now_ns() + stay_us * MICROSECOND / 2);
    usleep(stay_us / 2);
    KEEP_FRAME();
}

static void *visit(void *unused)
{
    Enter *before = NULL;
    for (int turn = 0;; turn = !turn) {
        void *library = dlopen(libraries[turn], RTLD_NOW);
        MUST(library);
        Enter *enter = (Enter *)dlsym(library, "enter");
        MUST(enter);
        visits_at_same_address += enter == before;
        before = enter;
        enter(turn ? under_second : under_first);
        dlclose(library);
    }
    return unused;
}

static void answer(const char *question)
{
    (void)question;
    printf("{\"at_same_address\": %ld}", visits_at_same_address);
}

int main(int argc, char **argv)
{
    const char *root = getenv("ROOT");
    libraries = argv + 1;
    stay_us = argument(argc, argv, 3, 0);
    start_thread("visitor", visit, NULL);
    while (!visits)
        usleep(1000);
    MUST(!root || chroot(root) == 0);
    serve(answer);
}
