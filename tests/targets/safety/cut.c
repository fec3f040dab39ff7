/* Makes one large call in a new thread, of which a sampler knows nothing yet, and checks each byte.
 *
 * Usage: cut CALL CHANNEL [EVENT]. Asked "plain", it does so once. Asked "traced", it does so until
 * the thread is found blocked under a tracer, which is a remainder. EVENT happens then. Asked
 * "loop", it goes on for ever, as a correct program that finishes its own short writes. */
#include "tests/targets/target.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum {
    SIZE = 8 << 20,
    CHUNK = 256 << 10,
    TIMEOUT_US = 300000
};

static const char *call, *channel, *event;
static char *sent, *received;
static int source, ends[2]; /* the caller has the second */
static bool loops;
static atomic_int caller, handled, broken_pipes;
static atomic_bool returned;
static atomic_long calls, wrong;
static ssize_t result;
static int failure, descriptors;

static bool is(const char *setting, const char *value)
{
    return strcmp(setting, value) == 0;
}

static bool receives(void)
{
    return strncmp(call, "recv", 4) == 0;
}

static void connect_tcp(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    MUST(setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &(int){CHUNK}, sizeof(int)) == 0);
    MUST(setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &(int){CHUNK}, sizeof(int)) == 0);
    MUST(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0);
    MUST(getsockname(listener, (void *)&address, &size) == 0);
    MUST(connect(ends[1], (void *)&address, size) == 0);
    ends[0] = accept(listener, NULL, NULL);
    close(listener);
}

static void open_channel(void)
{
    struct termios raw = {.c_cflag = CS8 | CREAD};
    if (is(channel, "pipe"))
        MUST(pipe(ends) == 0);
    else if (is(channel, "unix"))
        MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    else if (is(channel, "tcp"))
        connect_tcp();
    else if (is(channel, "tty"))
        MUST(openpty(&ends[0], &ends[1], NULL, &raw, NULL) == 0);
    else
        ends[0] = dup(ends[1] = is(channel, "file") ? memfd_create("copy", 0)
                                                    : open(channel, O_TMPFILE | O_RDWR, 0600));
    struct timeval timeout = {.tv_usec = is(event, "timeout") ? TIMEOUT_US : 0};
    setsockopt(ends[1], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
}

static ssize_t make_call(size_t from)
{
    char *data = (receives() ? received : sent) + from;
    size_t size = SIZE - from, third = size / 3;
    struct iovec parts[] = {
        {data, third}, {data, 0}, {data + third, third}, {data + 2 * third, size - 2 * third}};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof source)] = {0};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 4};
    if (is(call, "sendmsg") && is(channel, "unix")) {
        struct cmsghdr header = {
            .cmsg_len = CMSG_LEN(sizeof source), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control, &header, sizeof header);
        memcpy(control + CMSG_LEN(0), &source, sizeof source);
        message.msg_control = control;
        message.msg_controllen = sizeof control;
    }
    return is(call, "write")      ? write(ends[1], data, size)
           : is(call, "writev")   ? writev(ends[1], parts, 4)
           : is(call, "pwritev2") ? pwritev2(ends[1], parts, 4, -1, 0)
           : is(call, "pwrite")   ? pwrite(ends[1], data, size, 0)
           : is(call, "send")     ? send(ends[1], data, size, 0)
           : is(call, "sendmsg")  ? sendmsg(ends[1], &message, 0)
           : is(call, "recv")     ? recv(ends[1], data, size, MSG_WAITALL)
           : is(call, "recvmsg")  ? recvmsg(ends[1], &message, MSG_WAITALL)
           : is(call, "sendfile") ? sendfile(ends[1], source, &(off_t){0}, size)
                                  : copy_file_range(source, &(off64_t){0}, ends[1], NULL, size, 0);
}

static void *run_call(void *unused)
{
    caller = gettid();
    spin_until(now_ns() + random() % MILLISECOND);
    result = make_call(0);
    failure = errno;
    for (ssize_t more; loops && result > 0 && result < SIZE; result += more)
        MUST((more = make_call(result)) > 0);
    returned = true;
    return unused;
}

/* Its state's letter if it is traced, and otherwise 0. */
static char traced_state(void)
{
    char path[64], text[4096] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/status", caller);
    int fd = open(path, O_RDONLY);
    bool is_read = read(fd, text, sizeof text - 1) > 0;
    close(fd);
    return is_read && !strstr(text, "TracerPid:\t0") ? strstr(text, "State:")[7] : 0;
}

static bool is_in_remainder(void)
{
    char state;
    while ((state = traced_state()) && state != 'S')
        sched_yield();
    return state;
}

/* Our side of the transfer. Gives how much it moved. */
static size_t move_some(size_t done)
{
    _Alignas(struct cmsghdr) char control[256] = {0};
    struct iovec part = {received + done, CHUNK};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct pollfd ready = {ends[0], receives() ? POLLOUT : POLLIN, 0};
    if (done > SIZE || poll(&ready, 1, 1) != 1)
        return 0;
    ssize_t moved = receives()            ? send(ends[0], sent + done, SIZE - done, MSG_DONTWAIT)
                    : is(channel, "unix") ? recvmsg(ends[0], &message, 0)
                                          : read(ends[0], received + done, CHUNK);
    struct cmsghdr *passed = CMSG_FIRSTHDR(&message);
    if (passed && passed->cmsg_type == SCM_RIGHTS) {
        descriptors++;
        close(*(int *)CMSG_DATA(passed));
    }
    return moved > 0 ? moved : 0;
}

static void await_sleep(void)
{
    char path[64], text[512] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", caller);
    for (int fd; !strstr(text, ") S ") && (fd = open(path, O_RDONLY)) >= 0; close(fd))
        MUST(read(fd, text, sizeof text - 1) > 0 || returned);
}

/* False if the call is now to end without our help. */
static bool cause_event(pthread_t thread)
{
    await_sleep();
    if (is(event, "signal") || is(event, "ignored"))
        pthread_kill(thread, is(event, "signal") ? SIGUSR1 : SIGWINCH);
    if (is(event, "reset"))
        setsockopt(ends[0], SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    if (is(event, "close") || is(event, "reset"))
        MUST(close(ends[0]) == 0 && (ends[0] = -1));
    if (is(event, "hold"))
        MUST(puts("held") > 0 && fflush(stdout) == 0 && fgets((char[8]){0}, 8, stdin));
    if (loops)
        usleep(2000);
    return is(event, "none") || is(event, "ignored") || is(event, "hold");
}

/* True if the event came. */
static bool transfer(bool awaits_remainder)
{
    bool is_file = is(channel, "file") || channel[0] == '/', has_come = is_file, helps = !is_file;
    size_t done = 0;
    open_channel();
    memset(received, 0, SIZE);
    returned = false;
    caller = 0;
    handled = 0;
    broken_pipes = 0;
    descriptors = 0;
    pthread_t thread = start_thread("caller", run_call, NULL);
    while (!caller)
        sched_yield();
    while (helps && !returned) {
        done += move_some(done);
        if (!has_come && done && done < SIZE / 2 && (!awaits_remainder || is_in_remainder())) {
            has_come = true;
            helps = cause_event(thread);
        }
    }
    pthread_join(thread, NULL);
    if (is_file)
        done = pread(ends[0], received, SIZE, 0);
    else if (receives() || ends[0] < 0)
        done = result > 0 && receives() ? (size_t)result : done;
    while (!is_file && !receives() && ends[0] >= 0 && (ssize_t)done < result)
        done += move_some(done);
    /* The next call has to find what this one left: a reset is no broken pipe. */
    if (is(event, "reset") && has_come && result > 0 && make_call(0) < 0)
        result = (failure = errno, -1);
    bool has_surplus = !is_file && !receives() && ends[0] >= 0 && move_some(done);
    wrong += has_surplus || memcmp(sent, received, done) != 0 ||
             (ends[0] >= 0 && (ssize_t)done != result) || descriptors > 1 ||
             (result != SIZE && channel[0] != '/' && (is(event, "none") || !has_come));
    calls++;
    close(ends[0]);
    close(ends[1]);
    return has_come;
}

static void *transfer_for_ever(void *unused)
{
    for (;;)
        transfer(true);
    return unused;
}

static void answer(const char *question)
{
    if (*question == 'l') {
        loops = true;
        start_thread("loop", transfer_for_ever, NULL);
    }
    while ((*question == 'p' || *question == 't') && !transfer(*question == 't') && !wrong)
        continue;
    printf("{\"wrong\": %ld, ", wrong);
    if (loops)
        printf("\"calls\": %ld}", calls);
    else
        printf("\"result\": \"%s\", \"handled\": %d, \"broken_pipes\": %d}",
               result == SIZE ? "whole"
               : result > 0   ? "part"
                              : strerrorname_np(failure),
               handled, broken_pipes);
}

static void count_signal(int number)
{
    ++*(number == SIGPIPE ? &broken_pipes : &handled);
}

int main(int argc, char **argv)
{
    MUST(argc > 2 && (sent = malloc(SIZE)) && (received = malloc(SIZE + CHUNK)));
    call = argv[1];
    channel = argv[2];
    event = argc > 3 ? argv[3] : "none";
    for (uint32_t i = 0; i < SIZE / sizeof i; i++)
        memcpy(sent + i * sizeof i, &i, sizeof i);
    source = memfd_create("source", 0);
    MUST(write(source, sent, SIZE) == SIZE);
    signal(SIGUSR1, count_signal);
    signal(SIGPIPE, count_signal);
    signal(SIGINT, SIG_IGN);
    serve(answer);
}
