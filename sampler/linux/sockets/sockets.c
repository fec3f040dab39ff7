#include "sampler/linux/sockets/sockets.h"

#include "sampler/linux/clock.h"
#include "sampler/linux/descriptors.h"
#include "sampler/linux/sockets/internet_sockets.h"
#include "sampler/linux/sockets/unix_socket.h"

#include <string.h>

enum {
    /* What is known is dropped at this size, so that a server's past connections do not pile up. */
    MAX_KNOWN = 1 << 14,
    /* The kernel goes through all of a protocol's sockets to find one: 0.4 ms for TCP on a quiet
     * machine. So this names a new connection about every 8 ms. */
    SEARCH_RATION = 20
};

/* For a socket that was not found, or has no peer yet. */
#define DOUBT_EXPIRES_NS (100 * NS_PER_MS)

typedef struct {
    SocketInfo info;
    int64_t expires_ns;
    Endpoints endpoints;
    bool is_unix;
} Known;

struct Sockets {
    GHashTable *known;             /* by inode */
    InternetSockets *latest[2][2]; /* by whether they are TCP, and of IPv6 */
    Ration searches;
};

static void known_free(Known *known)
{
    g_free(known->info.name);
    g_free(known);
}

Sockets *sockets_new(void)
{
    Sockets *sockets = g_new0(Sockets, 1);
    sockets->known = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)known_free);
    return sockets;
}

void sockets_free(Sockets *sockets)
{
    g_hash_table_unref(sockets->known);
    for (int i = 0; i < 4; i++)
        g_clear_pointer(&sockets->latest[i / 2][i % 2], internet_sockets_free);
    g_free(sockets);
}

/* These three leave the info alone if they learn nothing, and say whether the answer will last. */

static bool search_unix(Task task, uint64_t inode, SocketInfo *info)
{
    UnixSocket own, peer;
    bool is_asked = unix_socket_read(task, inode, &own);
    if (!is_asked && !unix_socket_read_listed(task, inode, &own))
        return false;
    bool has_peer = own.peer && unix_socket_read(task, own.peer, &peer);
    *info = unix_socket_describe(task, &own, has_peer ? &peer : NULL);
    info->peer = own.peer;
    /* A client has no peer until it is accepted. */
    return has_peer || !is_asked || info->role == SOCKET_LISTENING;
}

static bool search_internet(Sockets *sockets, Task task, const char *protocol, uint64_t inode,
                            Known *known)
{
    bool is_tcp = strstr(protocol, "TCP"), is_version_6 = g_str_has_suffix(protocol, "v6");
    InternetSockets **latest = &sockets->latest[is_tcp][is_version_6];
    g_clear_pointer(latest, internet_sockets_free);
    *latest = internet_sockets_read(task, is_tcp, is_version_6);
    return internet_sockets_describe(*latest, inode, &known->info, &known->endpoints);
}

static bool search(Sockets *sockets, Task task, const Descriptor *socket, Known *known)
{
    g_autofree char *protocol = descriptor_read_protocol_name(task, socket);
    if ((known->is_unix = g_str_has_prefix(protocol, "UNIX")))
        return search_unix(task, socket->inode, &known->info);
    if (strstr(protocol, "TCP") || strstr(protocol, "UDP"))
        return search_internet(sockets, task, protocol, socket->inode, known);
    return protocol[0];
}

static bool find_among_latest(const Sockets *sockets, uint64_t inode, Known *known)
{
    for (int i = 0; i < 4; i++) {
        const InternetSockets *latest = sockets->latest[i / 2][i % 2];
        if (latest && internet_sockets_describe(latest, inode, &known->info, &known->endpoints))
            return true;
    }
    return false;
}

/* NULL if the search has to wait for its ration. */
static const SocketInfo *find(Sockets *sockets, Task task, const Descriptor *socket)
{
    void *key = GSIZE_TO_POINTER(socket->inode);
    int64_t began_ns = clock_now();
    Known *known = g_hash_table_lookup(sockets->known, key);
    if (known && began_ns < known->expires_ns)
        return &known->info;
    Known found = {.expires_ns = INT64_MAX};
    if (!find_among_latest(sockets, socket->inode, &found)) {
        if (!ration_allows(&sockets->searches))
            return known ? &known->info : NULL;
        if (!search(sockets, task, socket, &found))
            found.expires_ns = began_ns + DOUBT_EXPIRES_NS;
        ration_charge(&sockets->searches, began_ns, SEARCH_RATION);
    }
    if (g_hash_table_size(sockets->known) >= MAX_KNOWN)
        g_hash_table_remove_all(sockets->known);
    known = g_memdup2(&found, sizeof found);
    g_hash_table_insert(sockets->known, key, known);
    return &known->info;
}

bool sockets_describe(Sockets *sockets, Snapshot *snapshot)
{
    const GArray *set = snapshot->descriptors;
    bool is_whole = true;
    for (guint i = 0; set && set->len == snapshot->descriptor_count && i < set->len; i++) {
        const Descriptor *each = &g_array_index(set, Descriptor, i);
        if (each->type != DESCRIPTOR_SOCKET)
            continue;
        if (!snapshot->sockets)
            snapshot->sockets = g_new0(SocketInfo, set->len);
        const SocketInfo *info = each->inode ? find(sockets, snapshot->task, each) : NULL;
        is_whole &= info || !each->inode;
        SocketInfo *copy = &snapshot->sockets[i];
        *copy = info ? *info : (SocketInfo){0};
        copy->name = g_strdup(copy->name ? copy->name : "socket");
    }
    return is_whole;
}

FarEnd sockets_find_far_end(const Sockets *sockets, Task task, uint64_t inode)
{
    const Known *known = g_hash_table_lookup(sockets->known, GSIZE_TO_POINTER(inode));
    if (known && known->is_unix)
        return known->info.peer ? (FarEnd){.accepted = known->info.peer}
                                : unix_socket_find_far_end(task, inode);
    return known && known->endpoints.family ? internet_sockets_find_far_end(task, &known->endpoints)
                                            : (FarEnd){0};
}
