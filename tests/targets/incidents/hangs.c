/* Deadlocks, and slow but live programs that look like them. Usage: hangs NAME FILE-PREFIX.
 * Those that are live exit with 7. */
#include "tests/targets/target.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/file.h>
#include <sys/wait.h>

enum {
    SLOW_MS = 1000,
    OWN_STATUS = 7
};

static const char *prefix;
static int ends[2];
static char bytes[1 << 20];
static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;

static void dawdle(void)
{
    poll(NULL, 0, SLOW_MS);
}

static void *drain(void *unused)
{
    dawdle();
    while (read(ends[0], bytes, sizeof bytes) > 0)
        continue;
    return unused;
}

static pid_t start_writer(void)
{
    MUST(pipe(ends) == 0);
    pid_t child = fork();
    if (!child) {
        close(ends[0]);
        _exit(write(ends[1], bytes, sizeof bytes) < 0);
    }
    close(ends[1]);
    return child;
}

static void full_pipe(void)
{
    waitpid(start_writer(), NULL, 0);
}

static void read_each_other(int timeout_ms)
{
    int back[2];
    MUST(pipe(ends) == 0 && pipe(back) == 0);
    bool is_parent = fork();
    close(is_parent ? ends[1] : back[1]);
    close(is_parent ? back[0] : ends[0]);
    poll(&(struct pollfd){is_parent ? ends[0] : back[0], POLLIN, 0}, 1,
         is_parent ? timeout_ms : -1);
}

static void two_pipes(void)
{
    read_each_other(-1);
}

static int lock_file(const char *suffix)
{
    char path[4096];
    snprintf(path, sizeof path, "%s%s", prefix, suffix);
    int fd = open(path, O_RDWR | O_CREAT, 0600);
    MUST(flock(fd, LOCK_EX) == 0);
    return fd;
}

static void child_wants_file(void)
{
    int held = lock_file("a");
    if (!fork()) {
        close(held);
        _exit(lock_file("a") < 0);
    }
    wait(NULL);
}

static void *take_first(void *unused)
{
    pthread_mutex_lock(&first);
    return unused;
}

static void join_under_lock(void)
{
    pthread_mutex_lock(&first);
    pthread_join(start_thread("taker", take_first, NULL), NULL);
}

static void *take_backwards(void *is_timed)
{
    struct timespec until = {.tv_sec = time(NULL) + 2};
    pthread_mutex_lock(&second);
    pthread_barrier_wait(&both);
    if (is_timed)
        pthread_mutex_timedlock(&first, &until);
    else
        pthread_mutex_lock(&first);
    pthread_mutex_unlock(&second);
    return NULL;
}

static void cross_mutexes(void *is_timed)
{
    pthread_barrier_init(&both, NULL, 2);
    pthread_mutex_lock(&first);
    start_thread("backwards", take_backwards, is_timed);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&second);
}

static void two_mutexes(void)
{
    cross_mutexes(NULL);
}

static void timed_mutex(void)
{
    cross_mutexes(&both);
}

static void timed_poll(void)
{
    read_each_other(SLOW_MS);
}

static void leave(int number)
{
    (void)number;
    _exit(OWN_STATUS);
}

static void pending_alarm(void)
{
    signal(SIGALRM, leave);
    alarm(1);
    full_pipe();
}

static void pending_timer(void)
{
    timer_t timer;
    signal(SIGUSR1, leave);
    MUST(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGUSR1}, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 1}, NULL);
    two_mutexes();
}

static void draining_thread(void)
{
    pid_t writer = start_writer();
    start_thread("drain", drain, NULL);
    waitpid(writer, NULL, 0);
}

static void draining_process(void)
{
    pid_t writer = start_writer();
    if (!fork())
        _exit(drain(NULL) != NULL);
    waitpid(writer, NULL, 0);
}

/* Whoever started us has the other end of standard input. */
static void outside_writer(void)
{
    if (!fork())
        _exit(read(STDIN_FILENO, bytes, 1) < 0);
    wait(NULL);
}

static void *unlock_later(void *unused)
{
    dawdle();
    pthread_mutex_unlock(&first);
    return unused;
}

static void mutex_as_semaphore(void)
{
    pthread_mutex_lock(&first);
    start_thread("unlocker", unlock_later, NULL);
    pthread_mutex_lock(&first);
}

static void slow_file_holder(void)
{
    int held = lock_file("a");
    if (!fork()) {
        dawdle();
        _exit(0);
    }
    close(held);
    lock_file("a");
}

static void slow_child(void)
{
    if (!fork()) {
        dawdle();
        _exit(0);
    }
    wait(NULL);
}

#define CASE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(full_pipe),          CASE(two_pipes),        CASE(child_wants_file),
                 CASE(join_under_lock),    CASE(two_mutexes),      CASE(timed_mutex),
                 CASE(timed_poll),         CASE(pending_alarm),    CASE(pending_timer),
                 CASE(draining_thread),    CASE(draining_process), CASE(outside_writer),
                 CASE(mutex_as_semaphore), CASE(slow_file_holder), CASE(slow_child)};
    MUST(argc == 3);
    prefix = argv[2];
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    }
    return OWN_STATUS;
}
