#include "sampler/linux/sockets/unix_socket.h"

#include "sampler/linux/procfs.h"
#include "sampler/linux/sockets/socket_query.h"

#include <linux/rtnetlink.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

static void parse_socket(const void *answer, size_t size, void *data)
{
    const struct unix_diag_msg *message = answer;
    UnixSocket *socket = data;
    ssize_t left = (ssize_t)(size - sizeof *message);
    *socket = (UnixSocket){.is_stream = message->udiag_type == SOCK_STREAM,
                           .listening = message->udiag_state == TCP_LISTEN,
                           .connected = message->udiag_state == TCP_ESTABLISHED};
    for (const struct rtattr *each = (const struct rtattr *)(message + 1); RTA_OK(each, left);
         each = RTA_NEXT(each, left)) {
        if (each->rta_type == UNIX_DIAG_PEER)
            socket->peer = *(const uint32_t *)RTA_DATA(each);
        if (each->rta_type == UNIX_DIAG_NAME) {
            memcpy(socket->name, RTA_DATA(each), MIN(RTA_PAYLOAD(each), sizeof socket->name - 1));
            if (!socket->name[0])
                socket->name[0] = '@';
        }
    }
}

bool unix_socket_read(Task task, uint64_t inode, UnixSocket *socket)
{
    struct unix_diag_req request = {.sdiag_family = AF_UNIX,
                                    .udiag_ino = inode,
                                    .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                                    .udiag_cookie = {~0U, ~0U}};
    return socket_query_ask(task,
                            &(SocketQuery){&request, sizeof request, false, parse_socket, socket});
}

bool unix_socket_read_listed(Task task, uint64_t inode, UnixSocket *socket)
{
    enum {
        FLAGS = 3,
        TYPE,
        CONNECTION,
        INODE,
        PATH,
        FIELDS,
        CONNECTED = 3
    };
    g_autofree char *text = procfs_read_whole(task, "net/unix");
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *fields[FIELDS];
        int found = procfs_split(line, fields, FIELDS);
        if (found < PATH || strtoull(fields[INODE], NULL, 10) != inode)
            continue;
        *socket = (UnixSocket){.is_stream = strtoul(fields[TYPE], NULL, 16) == SOCK_STREAM,
                               .listening = strtoul(fields[FLAGS], NULL, 16),
                               .connected = strtoul(fields[CONNECTION], NULL, 16) == CONNECTED};
        g_strlcpy(socket->name, found == FIELDS ? fields[PATH] : "", sizeof socket->name);
        return true;
    }
    return false;
}

/* Sets the name that is wanted to NULL once it is found. */
static void match_listener(const void *answer, size_t size, void *data)
{
    const char **wanted = data;
    UnixSocket listener;
    parse_socket(answer, size, &listener);
    if (g_strcmp0(listener.name, *wanted) == 0)
        *wanted = NULL;
}

static bool has_listener(Task task, const char *name)
{
    struct unix_diag_req request = {
        .sdiag_family = AF_UNIX, .udiag_states = 1U << TCP_LISTEN, .udiag_show = UDIAG_SHOW_NAME};
    socket_query_ask(task, &(SocketQuery){&request, sizeof request, true, match_listener, &name});
    return !name;
}

/* The kernel gives five hexadecimal digits as a name to a socket that sets SO_PASSCRED. */
static bool has_telling_name(Task task, const UnixSocket *socket)
{
    const char *name = socket ? socket->name : "";
    bool is_automatic =
        name[0] == '@' && strspn(name + 1, "0123456789abcdef") == 5 && strlen(name + 1) == 5;
    return name[0] && (!is_automatic || has_listener(task, name));
}

SocketInfo unix_socket_describe(Task task, const UnixSocket *own, const UnixSocket *peer)
{
    bool is_named = has_telling_name(task, own);
    bool is_peer_named = has_telling_name(task, peer);
    if (own->listening || (is_named && !own->connected && !peer))
        return (SocketInfo){SOCKET_LISTENING,
                            .name = g_strconcat("listening on ", own->name, NULL)};
    /* An accepted socket has its listener's name, but a client may bind one of its own too. */
    if (is_named && (!is_peer_named || has_listener(task, own->name)))
        return (SocketInfo){SOCKET_ACCEPTED, .name = g_strconcat("client of ", own->name, NULL)};
    if (is_peer_named)
        return (SocketInfo){SOCKET_OPENED, .name = g_strconcat("unix to ", peer->name, NULL)};
    return peer ? (SocketInfo){SOCKET_PAIR, .name = g_strdup("socket pair")}
                : (SocketInfo){SOCKET_OPENED, .name = g_strdup("unix socket")};
}

typedef struct {
    uint64_t client;
    uint64_t listener;
} QueueSearch;

static void search_queue(const void *answer, size_t size, void *data)
{
    const struct unix_diag_msg *message = answer;
    QueueSearch *search = data;
    ssize_t left = (ssize_t)(size - sizeof *message);
    for (const struct rtattr *each = (const struct rtattr *)(message + 1); RTA_OK(each, left);
         each = RTA_NEXT(each, left)) {
        const uint32_t *clients = RTA_DATA(each);
        for (size_t i = 0;
             each->rta_type == UNIX_DIAG_ICONS && i < RTA_PAYLOAD(each) / sizeof *clients; i++)
            search->listener = clients[i] == search->client ? message->udiag_ino : search->listener;
    }
}

FarEnd unix_socket_find_far_end(Task task, uint64_t inode)
{
    UnixSocket own = {0};
    if (!unix_socket_read(task, inode, &own) || own.peer)
        return (FarEnd){.accepted = own.peer};
    QueueSearch search = {.client = inode};
    struct unix_diag_req request = {
        .sdiag_family = AF_UNIX, .udiag_states = 1U << TCP_LISTEN, .udiag_show = UDIAG_SHOW_ICONS};
    socket_query_ask(task, &(SocketQuery){&request, sizeof request, true, search_queue, &search});
    return (FarEnd){.listener = search.listener};
}
