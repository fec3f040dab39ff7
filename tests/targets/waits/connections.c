/* Clients of the process's own servers. */
#include "tests/targets/waits/waiter.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/timerfd.h>
#include <sys/un.h>

static struct sockaddr_in6 address;
static int listener;

WAITER(server)
{
    for (;;) {
        int connection = accept(listener, NULL, NULL);
        usleep(20000);
        MUST(write(connection, "x", 1) == 1);
        close(connection);
    }
}

WAITER(client)
{
    for (;;) {
        int connection = socket(address.sin6_family, SOCK_STREAM, 0);
        MUST(connect(connection, (struct sockaddr *)&address, sizeof address) == 0);
        poll(&(struct pollfd){connection, POLLIN, 0}, 1, -1); /* line: client */
        close(connection);
    }
}

static void start_short(sa_family_t family)
{
    socklen_t size = sizeof address;
    address.sin6_family = family;
    if (family == AF_INET)
        ((struct sockaddr_in *)&address)->sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    else
        inet_pton(AF_INET6, "::ffff:127.0.0.1", &address.sin6_addr);
    listener = socket(family, SOCK_STREAM, 0);
    MUST(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 8) == 0 &&
         getsockname(listener, (struct sockaddr *)&address, &size) == 0);
    START(server);
    START(client);
}

static void short_4(void)
{
    start_short(AF_INET);
}

static void short_6(void)
{
    start_short(AF_INET6);
}

/* One number is a timer during the wait, and a file for as long after it. */
WAITER(reuser)
{
    prctl(PR_SET_TIMERSLACK, 1);
    for (uint64_t ticks;;) {
        int fd = timerfd_create(CLOCK_MONOTONIC, 0);
        timerfd_settime(fd, 0, &(struct itimerspec){.it_value.tv_nsec = 40 * MICROSECOND}, NULL);
        MUST(read(fd, &ticks, sizeof ticks) > 0); /* line: reuser */
        close(fd);
        fd = open("/dev/null", O_RDONLY);
        spin_until(now_ns() + 40 * MICROSECOND);
        close(fd);
    }
}

static void reuse(void)
{
    START(reuser);
}

static void *read_forever(void *fd)
{
    FOREVER(read((int)(intptr_t)fd, &(char){0}, 1));
}

static void add_reader(const char *name, int fd)
{
    MUST(fd >= 0);
    start_thread(name, read_forever, (void *)(intptr_t)fd); // NOLINT(performance-no-int-to-ptr)
}

static int unix_socket(int type, const char *name, int passes_credentials)
{
    struct sockaddr_un own = {AF_UNIX, ""};
    int fd = socket(AF_UNIX, type, 0);
    setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &passes_credentials, sizeof passes_credentials);
    snprintf(own.sun_path, sizeof own.sun_path, "%s", name ? name : "");
    MUST(!name || bind(fd, (struct sockaddr *)&own, sizeof own) == 0);
    return fd;
}

static void add_unix_pair(const char *client_name, int fd, const char *server_name)
{
    struct sockaddr_un service = {AF_UNIX, "service.sock"};
    MUST(connect(fd, (struct sockaddr *)&service, sizeof service) == 0);
    add_reader(client_name, fd);
    add_reader(server_name, accept(listener, NULL, NULL));
}

static void named_clients(void)
{
    int pair[2];
    listener = unix_socket(SOCK_STREAM, "service.sock", 0);
    MUST(listen(listener, 8) == 0);
    add_unix_pair("passer", unix_socket(SOCK_STREAM, NULL, 1), "passer_server");
    add_unix_pair("binder", unix_socket(SOCK_STREAM, "own.sock", 0), "binder_server");
    MUST(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) == 0 &&
         setsockopt(pair[0], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) == 0 &&
         write(pair[0], "x", 1) == 1 && read(pair[1], &(char){0}, 1) == 1);
    add_reader("paired", pair[0]);
}

static void answer(const char *question)
{
    (void)question;
    printf("{\"port\": %d}", ntohs(address.sin6_port));
}

int main(int argc, char **argv)
{
    start_scenario((Scenario[]){{"short", short_4},
                                {"short-6", short_6},
                                {"reuse", reuse},
                                {"named-clients", named_clients},
                                {0}},
                   argc, argv);
    serve(answer);
}
