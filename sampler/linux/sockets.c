#include "sampler/linux/sockets.h"

#include "sampler/linux/clock.h"
#include "sampler/linux/procfs.h"
#include "sampler/linux/unix_socket.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

/* What is known is dropped at this size, so that a server's past connections do not pile up. */
enum {
    MAX_KNOWN = 1 << 14,
    SEARCH_RATION = 10
};

struct Sockets {
    GHashTable *known;  /* inode -> SocketInfo */
    GHashTable *tables; /* the same, from the latest reading of /proc/PID/net */
    /* Reading a namespace's tables takes the kernel milliseconds, and it searches all Unix sockets
     * for one. It holds their locks meanwhile. */
    Ration table_readings;
    Ration searches;
};

static void socket_info_free(SocketInfo *info)
{
    g_free(info->name);
    g_free(info);
}

static GHashTable *new_table(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)socket_info_free);
}

static SocketInfo *add(GHashTable *table, uint64_t inode, SocketRole role, char *name)
{
    SocketInfo *info = g_new(SocketInfo, 1);
    *info = (SocketInfo){role, name};
    g_hash_table_insert(table, GSIZE_TO_POINTER(inode), info);
    return info;
}

Sockets *sockets_new(void)
{
    Sockets *sockets = g_new0(Sockets, 1);
    sockets->known = new_table();
    sockets->tables = new_table();
    return sockets;
}

void sockets_free(Sockets *sockets)
{
    g_hash_table_unref(sockets->known);
    g_hash_table_unref(sockets->tables);
    g_free(sockets);
}

/* Splits a line at its spaces, in place; the last field takes the rest. Gives how many it found. */
static int split(char *line, char **fields, int count)
{
    int found = 0;
    while (found < count && line && *(line += strspn(line, " "))) {
        fields[found] = found + 1 < count ? strsep(&line, " ") : line;
        found++;
    }
    return found;
}

static unsigned port_of(const char *field)
{
    return strtoul(field + strcspn(field, ":") + (strchr(field, ':') != NULL), NULL, 16);
}

/* The kernel prints an address as words in its own byte order. */
static char *format_address(const char *field)
{
    enum {
        DIGITS = 8
    };
    struct in6_addr address = {0};
    size_t words = MIN(strcspn(field, ":") / DIGITS, G_N_ELEMENTS(address.s6_addr32));
    for (size_t i = 0; i < words; i++) {
        char digits[DIGITS + 1];
        g_strlcpy(digits, field + i * DIGITS, sizeof digits);
        address.s6_addr32[i] = strtoul(digits, NULL, 16);
    }
    char text[INET6_ADDRSTRLEN];
    bool is_4 = words == 1 || IN6_IS_ADDR_V4MAPPED(&address);
    inet_ntop(is_4 ? AF_INET : AF_INET6, &address.s6_addr32[is_4 && words > 1 ? 3 : 0], text,
              sizeof text);
    return g_strdup_printf(is_4 ? "%s:%u" : "[%s]:%u", text, port_of(field));
}

enum {
    LOCAL = 1,
    REMOTE,
    STATE,
    INODE = 9,
    INTERNET_FIELDS = 11
};

static void add_internet(GHashTable *table, char **fields, bool is_tcp, bool is_served)
{
    uint64_t inode = strtoull(fields[INODE], NULL, 10);
    bool has_peer = port_of(fields[REMOTE]);
    g_autofree char *address = format_address(fields[has_peer ? REMOTE : LOCAL]);
    const char *protocol = is_tcp ? "tcp" : "udp";
    if (!has_peer)
        add(table, inode, SOCKET_LISTENING,
            g_strdup_printf("%s listening on %s", protocol, address));
    else if (is_served)
        add(table, inode, SOCKET_ACCEPTED, g_strdup_printf("%s from %s", protocol, address));
    else
        add(table, inode, SOCKET_OPENED, g_strdup_printf("%s to %s", protocol, address));
}

/* A connection was accepted if something listens on its local port. */
static void read_internet(GHashTable *table, Task task, bool is_tcp)
{
    g_autofree char *four = procfs_read_whole(task, is_tcp ? "net/tcp" : "net/udp");
    g_autofree char *six = procfs_read_whole(task, is_tcp ? "net/tcp6" : "net/udp6");
    g_autofree char *both = g_strconcat(four ? four : "", six, NULL);
    g_autoptr(GHashTable) listening = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(char *[INTERNET_FIELDS]));
    for (char *rest = both, *line; (line = strsep(&rest, "\n"));) {
        char *fields[INTERNET_FIELDS];
        if (split(line, fields, INTERNET_FIELDS) < INTERNET_FIELDS ||
            !strtoull(fields[INODE], NULL, 10))
            continue;
        g_array_append_vals(rows, fields, 1);
        if (is_tcp && strtoul(fields[STATE], NULL, 16) == TCP_LISTEN)
            g_hash_table_add(listening, GUINT_TO_POINTER(port_of(fields[LOCAL])));
    }
    for (size_t i = 0; i < rows->len; i++) {
        char **fields = (char **)rows->data + i * INTERNET_FIELDS;
        add_internet(table, fields, is_tcp,
                     g_hash_table_contains(listening, GUINT_TO_POINTER(port_of(fields[LOCAL]))));
    }
}

static SocketInfo *add_unix(GHashTable *table, uint64_t inode, const UnixSocket *own,
                            const char *peer_name)
{
    if (own->name[0] && (own->listening || !own->connected))
        return add(table, inode, SOCKET_LISTENING, g_strconcat("listening on ", own->name, NULL));
    if (own->name[0])
        return add(table, inode, SOCKET_ACCEPTED, g_strconcat("client of ", own->name, NULL));
    if (peer_name && peer_name[0])
        return add(table, inode, SOCKET_OPENED, g_strconcat("unix to ", peer_name, NULL));
    /* Not accepted yet, or in a namespace where its peer cannot be asked for. */
    if (!peer_name)
        return add(table, inode, SOCKET_OPENED, g_strdup("unix socket"));
    return add(table, inode, SOCKET_PAIR, g_strdup("socket pair"));
}

static void read_unix(GHashTable *table, Task task)
{
    enum {
        FLAGS = 3,
        CONNECTION = 5,
        NUMBER,
        PATH,
        FIELDS,
        CONNECTED = 3
    };
    g_autofree char *text = procfs_read_whole(task, "net/unix");
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *fields[FIELDS];
        int found = split(line, fields, FIELDS);
        if (found < PATH)
            continue;
        UnixSocket own = {.listening = strtoul(fields[FLAGS], NULL, 16),
                          .connected = strtoul(fields[CONNECTION], NULL, 16) == CONNECTED};
        g_strlcpy(own.name, found == FIELDS ? fields[PATH] : "", sizeof own.name);
        add_unix(table, strtoull(fields[NUMBER], NULL, 10), &own, NULL);
    }
}

static bool read_tables(Sockets *sockets, Task task)
{
    int64_t began_ns = clock_now();
    if (!ration_allows(&sockets->table_readings))
        return false;
    g_hash_table_remove_all(sockets->tables);
    read_internet(sockets->tables, task, true);
    read_internet(sockets->tables, task, false);
    read_unix(sockets->tables, task);
    ration_charge(&sockets->table_readings, began_ns, USUAL_RATION);
    return true;
}

static const SocketInfo *find(Sockets *sockets, Task task, uint64_t inode)
{
    static const SocketInfo unknown = {SOCKET_UNKNOWN, "socket"};
    void *key = GSIZE_TO_POINTER(inode);
    const SocketInfo *info = g_hash_table_lookup(sockets->known, key);
    if (info)
        return info;
    if (g_hash_table_size(sockets->known) >= MAX_KNOWN)
        g_hash_table_remove_all(sockets->known);
    UnixSocket own;
    UnixSocket peer;
    int64_t began_ns = clock_now();
    if (!ration_allows(&sockets->searches))
        return &unknown; /* for now */
    bool is_unix = unix_socket_read(inode, &own);
    bool has_peer = is_unix && own.peer && unix_socket_read(own.peer, &peer);
    ration_charge(&sockets->searches, began_ns, SEARCH_RATION);
    if (is_unix)
        return add_unix(sockets->known, inode, &own, has_peer ? peer.name : NULL);
    if (!g_hash_table_contains(sockets->tables, key) && !read_tables(sockets, task))
        return &unknown;
    info = g_hash_table_lookup(sockets->tables, key);
    info = info ? info : &unknown;
    return add(sockets->known, inode, info->role, g_strdup(info->name));
}

void sockets_describe(Sockets *sockets, Snapshot *snapshot)
{
    const GArray *set = snapshot->descriptors;
    for (guint i = 0; set && set->len == snapshot->descriptor_count && i < set->len; i++) {
        const Descriptor *each = &g_array_index(set, Descriptor, i);
        if (each->type != DESCRIPTOR_SOCKET)
            continue;
        const SocketInfo *info = find(sockets, snapshot->task, each->inode);
        if (!snapshot->sockets)
            snapshot->sockets = g_new0(SocketInfo, set->len);
        snapshot->sockets[i] = (SocketInfo){info->role, g_strdup(info->name)};
    }
}
