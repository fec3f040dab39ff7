/* A signal interrupts a call of libc that holds a lock, and the handler waits for that lock. */
#include "tests/targets/target.h"

#include <malloc.h>
#include <signal.h>

static void *volatile kept;

// NOLINTBEGIN(bugprone-signal-handler): that is the fault to be found
NOINLINE static void handler(int number)
{
    (void)number;
    MUST(write(STDOUT_FILENO, "ready\n", strlen("ready\n")) > 0);
    kept = malloc(5000); /* line: wait */
}
// NOLINTEND(bugprone-signal-handler)

static void *nothing(void *unused)
{
    return unused;
}

int main(void)
{
    /* A program that has never had a thread takes no locks. */
    MUST(pthread_join(start_thread("brief", nothing, NULL), NULL) == 0);
    /* malloc_stats prints with the arena locked, and printing to this pipe raises SIGPIPE. */
    int ends[2];
    MUST(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
    MUST(signal(SIGPIPE, handler) != SIG_ERR);
    malloc_stats(); /* line: hold */
    return 1;
}
