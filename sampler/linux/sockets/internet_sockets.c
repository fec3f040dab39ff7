#include "sampler/linux/sockets/internet_sockets.h"

#include "sampler/linux/procfs.h"
#include "sampler/linux/sockets/socket_query.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

struct InternetSockets {
    bool is_tcp;
    bool is_version_6;
    GHashTable *by_inode;  /* of struct inet_diag_sockid */
    GHashTable *listening; /* ports */
};

static void add_socket(const void *answer, size_t size, void *data)
{
    const struct inet_diag_msg *message = answer;
    InternetSockets *sockets = data;
    if (size < sizeof *message || !message->idiag_inode)
        return;
    g_hash_table_insert(sockets->by_inode, GUINT_TO_POINTER(message->idiag_inode),
                        g_memdup2(&message->id, sizeof message->id));
    if (message->idiag_state == TCP_LISTEN)
        g_hash_table_add(sockets->listening, GUINT_TO_POINTER(message->id.idiag_sport));
}

/* Ten times as fast as /proc, and it can leave out the thousands that have been closed. */
static bool ask_kernel(InternetSockets *sockets, Task task)
{
    struct inet_diag_req_v2 request = {
        .sdiag_family = sockets->is_version_6 ? AF_INET6 : AF_INET,
        .sdiag_protocol = sockets->is_tcp ? IPPROTO_TCP : IPPROTO_UDP,
        .idiag_states = ((2U << TCP_CLOSING) - 1) & ~(1U << TCP_TIME_WAIT)};
    return socket_query_ask(task,
                            &(SocketQuery){&request, sizeof request, true, add_socket, sockets});
}

/* /proc prints an address as words in the kernel's own byte order. Gives the port. */
static uint16_t parse_address(const char *field, uint32_t address[4])
{
    enum {
        DIGITS = 8
    };
    size_t length = strcspn(field, ":");
    for (size_t i = 0; i < MIN(length / DIGITS, 4); i++) {
        char digits[DIGITS + 1];
        g_strlcpy(digits, field + i * DIGITS, sizeof digits);
        address[i] = strtoul(digits, NULL, 16);
    }
    return field[length] ? htons(strtoul(field + length + 1, NULL, 16)) : 0;
}

static void read_proc(InternetSockets *sockets, Task task)
{
    enum {
        LOCAL = 1,
        REMOTE,
        STATE,
        INODE = 9,
        FIELDS = 11
    };
    static const char *const names[2][2] = {{"net/udp", "net/udp6"}, {"net/tcp", "net/tcp6"}};
    g_autofree char *text = procfs_read_whole(task, names[sockets->is_tcp][sockets->is_version_6]);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *fields[FIELDS];
        if (procfs_split(line, fields, FIELDS) < FIELDS)
            continue;
        struct inet_diag_msg message = {.idiag_state = strtoul(fields[STATE], NULL, 16),
                                        .idiag_inode = strtoul(fields[INODE], NULL, 10)};
        message.id.idiag_sport = parse_address(fields[LOCAL], message.id.idiag_src);
        message.id.idiag_dport = parse_address(fields[REMOTE], message.id.idiag_dst);
        add_socket(&message, sizeof message, sockets);
    }
}

InternetSockets *internet_sockets_read(Task task, bool is_tcp, bool is_version_6)
{
    InternetSockets *sockets = g_new(InternetSockets, 1);
    *sockets =
        (InternetSockets){is_tcp, is_version_6, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                          g_hash_table_new(NULL, NULL)};
    if (!ask_kernel(sockets, task))
        read_proc(sockets, task);
    return sockets;
}

void internet_sockets_free(InternetSockets *sockets)
{
    g_hash_table_unref(sockets->by_inode);
    g_hash_table_unref(sockets->listening);
    g_free(sockets);
}

static char *format_address(const uint32_t words[4], uint16_t port, bool is_version_6)
{
    char text[INET6_ADDRSTRLEN];
    bool is_mapped = is_version_6 && !words[0] && !words[1] && words[2] == htonl(0xffff);
    bool is_4 = !is_version_6 || is_mapped;
    inet_ntop(is_4 ? AF_INET : AF_INET6, words + (is_mapped ? 3 : 0), text, sizeof text);
    return g_strdup_printf(is_4 ? "%s:%u" : "[%s]:%u", text, ntohs(port));
}

bool internet_sockets_describe(const InternetSockets *sockets, uint64_t inode, SocketInfo *info,
                               Endpoints *endpoints)
{
    static const char *const relations[] = {
        [SOCKET_LISTENING] = "listening on", [SOCKET_ACCEPTED] = "from", [SOCKET_OPENED] = "to"};
    const struct inet_diag_sockid *id =
        g_hash_table_lookup(sockets->by_inode, GSIZE_TO_POINTER(inode));
    if (!id)
        return false;
    /* A connection was accepted if something listens on its local port. */
    bool is_served = g_hash_table_contains(sockets->listening, GUINT_TO_POINTER(id->idiag_sport));
    g_autofree char *address =
        id->idiag_dport ? format_address(id->idiag_dst, id->idiag_dport, sockets->is_version_6)
                        : format_address(id->idiag_src, id->idiag_sport, sockets->is_version_6);
    info->role = !id->idiag_dport ? SOCKET_LISTENING : is_served ? SOCKET_ACCEPTED : SOCKET_OPENED;
    if (sockets->is_tcp)
        *endpoints = (Endpoints){sockets->is_version_6 ? AF_INET6 : AF_INET, *id};
    info->name =
        g_strjoin(" ", sockets->is_tcp ? "tcp" : "udp", relations[info->role], address, NULL);
    return true;
}

static void keep_answer(const void *answer, size_t size, void *kept)
{
    memcpy(kept, answer, MIN(size, sizeof(struct inet_diag_msg)));
}

/* The socket that a packet from that address would reach: a connection, or else a listener. */
static struct inet_diag_msg look_up(Task task, const Endpoints *from, uint16_t port)
{
    struct inet_diag_req_v2 request = {
        .sdiag_family = from->family,
        .sdiag_protocol = IPPROTO_TCP,
        .id = {from->id.idiag_dport, port, .idiag_cookie = {~0U, ~0U}}};
    memcpy(request.id.idiag_src, from->id.idiag_dst, sizeof request.id.idiag_src);
    memcpy(request.id.idiag_dst, from->id.idiag_src, sizeof request.id.idiag_dst);
    struct inet_diag_msg found = {0};
    socket_query_ask(task, &(SocketQuery){&request, sizeof request, false, keep_answer, &found});
    return found;
}

FarEnd internet_sockets_find_far_end(Task task, const Endpoints *endpoints)
{
    struct inet_diag_msg connection = look_up(task, endpoints, endpoints->id.idiag_sport);
    /* A listener here has nothing to do with a connection to the same port elsewhere. */
    if (!connection.idiag_state || connection.idiag_state == TCP_LISTEN)
        return (FarEnd){0};
    return (FarEnd){connection.idiag_inode, look_up(task, endpoints, 0).idiag_inode};
}
