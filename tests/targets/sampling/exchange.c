/* Two threads called "subject" pass a byte back and forth. */
#include "tests/targets/target.h"

static int pipes[2][2];

static void *subject(void *side)
{
    int own = side != NULL;
    for (char byte;;) {
        MUST(read(pipes[own][0], &byte, 1) == 1);
        MUST(write(pipes[!own][1], &byte, 1) == 1);
    }
    return NULL;
}

int main(void)
{
    MUST(pipe(pipes[0]) == 0 && pipe(pipes[1]) == 0 && write(pipes[0][1], "x", 1) == 1);
    start_thread("subject", subject, NULL);
    start_thread("subject", subject, pipes);
    serve(NULL);
}
