/* A thread in each kind of I/O, sleep and file lock. It makes its files in the current folder. */
#include "tests/targets/waits/waiter.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>

static struct sockaddr_in tcp_address = {.sin_family = AF_INET};
static const struct sockaddr_un unix_address = {AF_UNIX, "service.sock"};
static int tcp_listener, tcp_opened, tcp_accepted, unix_opened, unix_accepted, terminal;
static char buffer[1 << 20];

static int connect_to(int listener, const void *address, socklen_t size, int *accepted)
{
    int opened = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    MUST(listen(listener, 1) == 0 && connect(opened, address, size) == 0);
    *accepted = accept(listener, NULL, NULL);
    return opened;
}

static void open_everything(void)
{
    socklen_t size = sizeof tcp_address;
    tcp_address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    tcp_listener = socket(AF_INET, SOCK_STREAM, 0);
    MUST(bind(tcp_listener, (void *)&tcp_address, size) == 0);
    MUST(getsockname(tcp_listener, (void *)&tcp_address, &size) == 0);
    tcp_opened = connect_to(tcp_listener, &tcp_address, size, &tcp_accepted);

    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    MUST(bind(listener, (const void *)&unix_address, sizeof unix_address) == 0);
    unix_opened = connect_to(listener, &unix_address, sizeof unix_address, &unix_accepted);

    terminal = posix_openpt(O_RDWR | O_NOCTTY);
    MUST(unlockpt(terminal) == 0);
    MUST(mkfifo("quiet", 0600) == 0 && mkfifo("full", 0600) == 0 && mkfifo("lonely", 0600) == 0);
    MUST(flock(open("guard", O_CREAT | O_RDWR, 0600), LOCK_EX) == 0);
}

WAITER(tcp_client)
{
    FOREVER(recv(tcp_opened, buffer, 1, 0)); /* line: tcp_client */
}

WAITER(tcp_server)
{
    FOREVER(read(tcp_accepted, buffer, 1)); /* line: tcp_server */
}

WAITER(tcp_accept)
{
    FOREVER(accept(tcp_listener, NULL, NULL)); /* line: tcp_accept */
}

WAITER(unix_client)
{
    FOREVER(recv(unix_opened, buffer, 1, 0)); /* line: unix_client */
}

WAITER(unix_server)
{
    FOREVER(recv(unix_accepted, buffer, 1, 0)); /* line: unix_server */
}

WAITER(poll_client)
{
    struct pollfd set[] = {{tcp_opened, POLLIN, 0}, {silent_pipe(), POLLIN, 0}};
    FOREVER(poll(set, 2, -1)); /* line: poll_client */
}

WAITER(event_loop)
{
    int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, tcp_listener, &event) == 0);
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, tcp_accepted, &event) == 0);
    FOREVER(epoll_wait(epoll, &event, 1, -1)); /* line: event_loop */
}

WAITER(event_counter)
{
    FOREVER(read(eventfd(0, 0), buffer, 8)); /* line: event_counter */
}

WAITER(pipe_reader)
{
    FOREVER(fgetc(fopen("quiet", "r+"))); /* line: pipe_reader */
}

WAITER(pipe_writer)
{
    FOREVER(write(open("full", O_RDWR), buffer, sizeof buffer)); /* line: pipe_writer */
}

WAITER(pipe_opener)
{
    FOREVER(open("lonely", O_RDONLY)); /* line: pipe_opener */
}

WAITER(tty_reader)
{
    FOREVER(read(open(ptsname(terminal), O_RDWR | O_NOCTTY), buffer, 1)); /* line: tty_reader */
}

WAITER(file_locker)
{
    FOREVER(flock(open("guard", O_RDWR), LOCK_EX)); /* line: file_locker */
}

WAITER(sleeper)
{
    FOREVER((int)sleep(3600)); /* line: sleeper */
}

WAITER(select_sleeper)
{
    FOREVER(select(0, NULL, NULL, NULL, &(struct timeval){3600, 0})); /* line: select_sleeper */
}

WAITER(timer_reader)
{
    FOREVER(read(timerfd_create(CLOCK_MONOTONIC, 0), buffer, 8)); /* line: timer_reader */
}

WAITER(signal_waiter)
{
    FOREVER(pause()); /* line: signal_waiter */
}

WAITER(parent)
{
    pid_t child = fork();
    while (child == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
        pause();
    FOREVER(waitpid(child, NULL, 0)); /* line: parent */
}

static void tell_addresses(const char *question)
{
    (void)question;
    struct sockaddr_in client = {0};
    MUST(getsockname(tcp_opened, (void *)&client, &(socklen_t){sizeof client}) == 0);
    printf("{\"port\": %d, \"client_port\": %d, \"tty\": \"%s\"}", ntohs(tcp_address.sin_port),
           ntohs(client.sin_port), ptsname(terminal));
}

int main(void)
{
    open_everything();
    START(tcp_client), START(tcp_server), START(tcp_accept), START(unix_client), START(unix_server);
    START(poll_client), START(event_loop), START(event_counter), START(tty_reader);
    START(pipe_reader), START(pipe_writer), START(pipe_opener), START(file_locker), START(parent);
    START(sleeper), START(select_sleeper), START(timer_reader), START(signal_waiter);
    serve(tell_addresses);
}
