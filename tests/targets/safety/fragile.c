/* Runs the system calls that a ptrace stop can harm, each in a thread of its name, and counts
 * their results. No signal is sent to it, so any EINTR or short count is an observer's.
 *
 * Usage: fragile NAME... */
#include "tests/targets/sampling/own_clock.h"

#include <errno.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/un.h>

enum {
    TIMEOUT_MS = 20,
    STRETCHED_MS = 500, /* beyond what a busy hypervisor adds */
    FIRST_CALLS = 3,
    LARGE = 1 << 20,
    RANDOM_SIZE = 256 << 10,
};

typedef struct {
    const char *name;
    void *(*run)(void *use);
    bool chosen;
    atomic_long calls, harmed, restarted;
    int ends[2];
    char *data;
} Use;

static void count(Use *use, bool whole)
{
    use->calls++;
    use->harmed += !whole;
}

static int epoll_of(int fd)
{
    int set = epoll_create1(0);
    MUST(epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0);
    return set;
}

static long times_blocked(void)
{
    struct rusage usage;
    MUST(getrusage(RUSAGE_THREAD, &usage) == 0);
    return usage.ru_nvcsw;
}

/* A busy hypervisor stretches some waits too, but only a restart makes the thread block twice
 * more: in the stop, and for the new timeout. */
static void count_timeout(Use *use, bool timed_out, int64_t waited_ns, long blocks)
{
    long extra_timeouts = (long)(waited_ns / (TIMEOUT_MS * MILLISECOND)) - 1;
    long extra_waits = (blocks - 1) / 2;
    if (extra_timeouts > 0)
        use->restarted += extra_timeouts < extra_waits ? extra_timeouts : extra_waits;
    count(use, timed_out && waited_ns < STRETCHED_MS * MILLISECOND);
}

#define FOREVER_TIMES_OUT(use, timed_out)                                                          \
    for (;;) {                                                                                     \
        int64_t waited = 0;                                                                        \
        long blocks = times_blocked();                                                             \
        bool whole;                                                                                \
        TIME_BLOCKED(waited, whole = (timed_out));                                                 \
        count_timeout(use, whole, waited, times_blocked() - blocks);                               \
    }

static _Noreturn void *timed_epoll(void *use)
{
    struct epoll_event event;
    int set = epoll_of(eventfd(0, 0));
    FOREVER_TIMES_OUT(use, epoll_wait(set, &event, 1, TIMEOUT_MS) == 0)
}

static _Noreturn void *timed_recv(void *data)
{
    Use *use = data;
    struct timeval timeout = {.tv_usec = TIMEOUT_MS * 1000L};
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, use->ends) == 0);
    MUST(setsockopt(use->ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0);
    FOREVER_TIMES_OUT(use, recv(use->ends[0], use->data, 1, 0) < 0 && errno == EAGAIN)
}

static _Noreturn void *timed_signal(void *use)
{
    sigset_t none;
    sigemptyset(&none);
    struct timespec timeout = {.tv_nsec = TIMEOUT_MS * MILLISECOND};
    FOREVER_TIMES_OUT(use, sigtimedwait(&none, NULL, &timeout) < 0 && errno == EAGAIN)
}

static _Noreturn void *bounce(Use *use, int side)
{
    int set = epoll_of(use->ends[side]);
    for (;;) {
        struct epoll_event event;
        eventfd_t ball;
        bool ready = epoll_wait(set, &event, 1, -1) == 1;
        count(use, ready);
        if (ready && eventfd_read(use->ends[side], &ball) == 0)
            eventfd_write(use->ends[!side], ball);
    }
}

static void *pong(void *use)
{
    return bounce(use, 1);
}

static void *ping(void *data)
{
    Use *use = data;
    use->ends[0] = eventfd(1, 0);
    use->ends[1] = eventfd(0, 0);
    start_thread("pong", pong, use);
    return bounce(use, 0);
}

static void *drain(void *data)
{
    Use *use = data;
    while (read(use->ends[0], use->data + LARGE, LARGE) != 0)
        continue;
    return NULL;
}

static void *feed(void *data)
{
    Use *use = data;
    while (write(use->ends[1], use->data + LARGE, 4096) != 0)
        continue;
    return NULL;
}

static _Noreturn void *pipe_write(void *data)
{
    Use *use = data;
    MUST(pipe(use->ends) == 0);
    start_thread("drain", drain, use);
    for (;;)
        count(use, write(use->ends[1], use->data, LARGE) == LARGE);
}

static _Noreturn void *socket_send(void *data)
{
    Use *use = data;
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, use->ends) == 0);
    start_thread("drain", drain, use);
    for (;;)
        count(use, send(use->ends[1], use->data, LARGE, 0) == LARGE);
}

/* The listener's queue is full, so each call times out. */
static _Noreturn void *timed_connect(void *use)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof address;
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), client = socket(AF_UNIX, SOCK_STREAM, 0);
    struct timeval timeout = {.tv_usec = 1};
    MUST(bind(listener, (void *)&address, sizeof address.sun_family) == 0);
    MUST(listen(listener, 0) == 0 && getsockname(listener, (void *)&address, &size) == 0);
    MUST(connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&address, size) == 0);
    MUST(setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0);
    for (;;) {
        spin_until(now_ns() + 100 * MICROSECOND);
        count(use, connect(client, (void *)&address, size) < 0 && errno == EAGAIN);
    }
}

static _Noreturn void *receive_all(void *data)
{
    Use *use = data;
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, use->ends) == 0);
    start_thread("feed", feed, use);
    for (;;)
        count(use, recv(use->ends[0], use->data, LARGE, MSG_WAITALL) == LARGE);
}

static _Noreturn void *receive_batch(void *data)
{
    enum {
        BATCH = 32
    };
    Use *use = data;
    struct iovec buffer = {use->data, 1};
    struct mmsghdr messages[BATCH];
    for (int i = 0; i < BATCH; i++)
        messages[i].msg_hdr = (struct msghdr){.msg_iov = &buffer, .msg_iovlen = 1};
    MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, use->ends) == 0);
    start_thread("feed", feed, use);
    for (;;)
        count(use, recvmmsg(use->ends[0], messages, BATCH, 0, NULL) == BATCH);
}

static void open_files(Use *use, size_t size)
{
    use->ends[0] = memfd_create("source", 0);
    use->ends[1] = memfd_create("copy", 0);
    MUST(write(use->ends[0], use->data, size) == (ssize_t)size);
}

static _Noreturn void send_file(Use *use, ssize_t size)
{
    open_files(use, size);
    for (;;) {
        MUST(lseek(use->ends[0], 0, SEEK_SET) == 0 && lseek(use->ends[1], 0, SEEK_SET) == 0);
        count(use, sendfile(use->ends[1], use->ends[0], NULL, LARGE) == size);
    }
}

static void *send_large_file(void *use)
{
    send_file(use, LARGE);
}

/* Its counts are short by themselves, since the file ends. */
static void *send_small_file(void *use)
{
    send_file(use, 4096);
}

/* Short by themselves too, since the pipe fills. */
static _Noreturn void *send_file_to_pipe(void *data)
{
    Use *use = data;
    int ends[2];
    open_files(use, LARGE);
    MUST(pipe(ends) == 0);
    for (;;) {
        count(use,
              sendfile(ends[1], use->ends[0], &(off_t){0}, LARGE) == fcntl(ends[1], F_GETPIPE_SZ));
        MUST(read(ends[0], use->data, LARGE) > 0);
    }
}

/* Submits a timer and waits for it, in one call. */
static _Noreturn void *ring_wait(void *use)
{
    const size_t page = 4096;
    struct io_uring_params layout = {0};
    struct __kernel_timespec timeout = {.tv_nsec = 200 * MICROSECOND};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
    MUST(ring >= 0);
    char *queues = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry =
        mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    atomic_uint *submitted = (atomic_uint *)(queues + layout.sq_off.tail);
    atomic_uint *completed = (atomic_uint *)(queues + layout.cq_off.tail);
    atomic_uint *seen = (atomic_uint *)(queues + layout.cq_off.head);
    *entry =
        (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)&timeout, .len = 1};
    for (;; ++*seen) {
        spin_until(now_ns() + 100 * MICROSECOND);
        ++*submitted;
        syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0L);
        count(use, *completed != *seen);
        while (*completed == *seen)
            syscall(SYS_io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS, NULL, 0L);
    }
}

/* Waits for two events: one that is there at once, and a timer. */
static _Noreturn void *await_events(void *use)
{
    aio_context_t context = 0;
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct iocb ready = {
        .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = eventfd(1, 0), .aio_buf = EPOLLIN};
    struct iocb later = {.aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = timer, .aio_buf = EPOLLIN};
    struct io_event events[2];
    MUST(syscall(SYS_io_setup, 2, &context) == 0);
    for (;;) {
        spin_until(now_ns() + 100 * MICROSECOND);
        timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 200 * MICROSECOND},
                        NULL);
        MUST(syscall(SYS_io_submit, context, 2L, (struct iocb *[]){&ready, &later}) == 2);
        long got = syscall(SYS_io_getevents, context, 2L, 2L, events, NULL);
        count(use, got == 2);
        for (got = got < 0 ? 0 : got; got < 2;)
            got += syscall(SYS_io_getevents, context, 1L, 1L, events, NULL) == 1;
    }
}

static _Noreturn void *copy_range(void *data)
{
    Use *use = data;
    open_files(use, LARGE);
    for (;;)
        count(use, copy_file_range(use->ends[0], &(off64_t){0}, use->ends[1], &(off64_t){0}, LARGE,
                                   0) == LARGE);
}

static _Noreturn void *drain_terminal(void *data)
{
    Use *use = data;
    MUST(openpty(&use->ends[0], &use->ends[1], NULL, NULL, NULL) == 0);
    for (;;)
        count(use, tcdrain(use->ends[1]) == 0);
}

enum {
    HALF_PACKET = 4
};

static void *type_slowly(void *data)
{
    Use *use = data;
    while (write(use->ends[0], use->data + LARGE, HALF_PACKET) > 0)
        usleep(200);
    return NULL;
}

/* As from a serial port, whose driver is told to wait for whole packets. */
static _Noreturn void *read_packets(void *data)
{
    Use *use = data;
    struct termios settings = {.c_cflag = CS8 | CREAD, .c_cc[VMIN] = 2 * HALF_PACKET};
    MUST(openpty(&use->ends[0], &use->ends[1], NULL, &settings, NULL) == 0);
    start_thread("typist", type_slowly, use);
    for (;;)
        count(use, read(use->ends[1], use->data, settings.c_cc[VMIN]) == settings.c_cc[VMIN]);
}

static _Noreturn void *send_break(void *data)
{
    Use *use = data;
    MUST(openpty(&use->ends[0], &use->ends[1], NULL, NULL, NULL) == 0);
    for (;;)
        count(use, tcsendbreak(use->ends[1], 0) == 0);
}

/* From glibc 2.41, getrandom() stays in the vDSO, where no stop can cut it. */
static _Noreturn void *random_bytes(void *data)
{
    for (Use *use = data;;)
        count(use, syscall(SYS_getrandom, use->data, RANDOM_SIZE, 0) == RANDOM_SIZE);
}

static _Noreturn void *zeros(void *data)
{
    int device = open("/dev/zero", O_RDONLY);
    for (Use *use = data;;)
        count(use, read(device, use->data, LARGE) == LARGE);
}

static Use uses[] = {
    {.name = "epoll", .run = timed_epoll},
    {.name = "recv", .run = timed_recv},
    {.name = "sigtimedwait", .run = timed_signal},
    {.name = "ping", .run = ping},
    {.name = "pipe", .run = pipe_write},
    {.name = "send", .run = socket_send},
    {.name = "waitall", .run = receive_all},
    {.name = "recvmmsg", .run = receive_batch},
    {.name = "sendfile", .run = send_large_file},
    {.name = "small_file", .run = send_small_file},
    {.name = "file_to_pipe", .run = send_file_to_pipe},
    {.name = "io_uring", .run = ring_wait},
    {.name = "aio", .run = await_events},
    {.name = "copy_range", .run = copy_range},
    {.name = "tcdrain", .run = drain_terminal},
    {.name = "vmin", .run = read_packets},
    {.name = "break", .run = send_break},
    {.name = "getrandom", .run = random_bytes},
    {.name = "zero", .run = zeros},
    {.name = "connect", .run = timed_connect},
    {0},
};

/* Asked "calls" or "restarted" (timeouts), it gives those; otherwise the harmed ones. */
static void answer(const char *question)
{
    const char *separator = "{";
    for (Use *use = uses; use->name; use++) {
        if (!use->chosen)
            continue;
        long number = *question == 'c' ? use->calls : use->harmed;
        printf("%s\"%s\": %ld", separator, use->name, *question == 'r' ? use->restarted : number);
        separator = ", ";
    }
    printf("}");
}

static void never_called(int number)
{
    _exit(number);
}

int main(int argc, char **argv)
{
    /* Most programs have a handler, and on arm64 that makes a repair harder. */
    MUST(signal(SIGUSR2, never_called) != SIG_ERR);
    for (int i = 1; i < argc; i++) {
        Use *use = uses;
        while (use->name && strcmp(use->name, argv[i]) != 0)
            use++;
        MUST(use->name && (use->data = calloc(2, LARGE)));
        use->chosen = true;
        start_thread(use->name, use->run, use);
        while (use->calls < FIRST_CALLS)
            usleep(1000);
    }
    serve(answer);
}
