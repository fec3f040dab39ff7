/* Gives its threads the names that follow the first argument. Each waits on that FIFO, or for the
 * lock that the first one holds meanwhile. */
#include "tests/targets/target.h"

#include <fcntl.h>

pthread_mutex_t victim_mu = PTHREAD_MUTEX_INITIALIZER;
static int fifo;

void victim(void);

NOINLINE void victim(void)
{
    char byte;
    pthread_mutex_lock(&victim_mu); /* PAYLOAD */
    MUST(read(fifo, &byte, 1) == 1);
}

static void *run(void *unused)
{
    victim();
    return unused;
}

int main(int argc, char **argv)
{
    fifo = open(argv[1], O_RDWR);
    MUST(fifo >= 0);
    for (int i = 2; i < argc; i++)
        start_thread(argv[i], run, NULL);
    serve(NULL);
}
