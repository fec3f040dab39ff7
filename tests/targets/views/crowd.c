/* A few threads that matter, among many that do not.
 *
 * Usage: crowd mutex | hang */
#include "tests/targets/views/clocks.h"

#include <netinet/in.h>
#include <sys/socket.h>

static pthread_mutex_t ledger_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t parking_mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static struct sockaddr_in upstream = {.sin_family = AF_INET};

static void *park(void *unused)
{
    pthread_mutex_lock(&parking_mu);
    for (;;)
        pthread_cond_wait(&never, &parking_mu); /* line: park */
    return unused;
}

/* The holder sleeps, so that four wait even where CPUs are scarce. */
static NOINLINE void update_ledger(void)
{
    pthread_mutex_lock(&ledger_mu); /* line: lock */
    usleep(50000);                  /* line: hold */
    pthread_mutex_unlock(&ledger_mu);
    KEEP_FRAME();
}

/* Not in clerk() itself, where a sleep would be between jobs, and so idle. */
static NOINLINE void let_another_in(void)
{
    usleep(100);
    KEEP_FRAME();
}

static void *clerk(void *unused)
{
    for (;;) {
        update_ledger(); /* line: update */
        let_another_in();
    }
    return unused;
}

static void *fetch(void *unused)
{
    char reply;
    int connection = socket(AF_INET, SOCK_STREAM, 0);
    MUST(connect(connection, (struct sockaddr *)&upstream, sizeof upstream) == 0);
    MUST(recv(connection, &reply, 1, 0) < 0); /* line: recv */
    return unused;
}

static void *tick(void *unused)
{
    for (;;)
        usleep(20000);
    return unused;
}

static void start_threads(int count, const char *name, void *(*run)(void *))
{
    for (int i = 0; i < count; i++) {
        char numbered[32];
        snprintf(numbered, sizeof numbered, "%s-%d", name, i);
        start_thread(numbered, run, NULL);
    }
}

static void start_hang(void)
{
    socklen_t size = sizeof upstream;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    upstream.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    MUST(bind(listener, (struct sockaddr *)&upstream, size) == 0 && listen(listener, 64) == 0);
    MUST(getsockname(listener, (struct sockaddr *)&upstream, &size) == 0);
    start_threads(30, "fetch", fetch);
    start_thread("timer", tick, NULL);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "hang") == 0) {
        start_hang();
    } else {
        start_threads(300, "parked", park);
        start_threads(5, "clerk", clerk);
    }
    serve(NULL);
}
