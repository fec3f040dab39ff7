#include "sampler/capture/holders/requests.h"

#include "profile/lists.h"
#include "sampler/capture/holders/outsiders.h"
#include "sampler/capture/holders/servers.h"

/* A server that is not sampled is worth a note once it has been awaited at this many pauses. */
enum {
    NOTED_PAUSES = 5
};

typedef struct {
    uint64_t inode;
    char *name;
    int64_t since_ns; /* when its request was first seen; 0 while there is none */
} Request;

typedef struct {
    GArray *requests; /* of Request: one for each connection that it was last seen to wait on */
    guint clients;    /* accepted connections in that wait */
    bool is_loop;
    int64_t asked_ns; /* the start of the request of a sampled client of its own */
    uint64_t asked_at;
    unsigned outside_pauses;
} Client;

static void request_clear(void *request)
{
    g_free(((Request *)request)->name);
}

static void client_clear(Client *client)
{
    g_clear_pointer(&client->requests, g_array_unref);
}

DEFINE_STATE(Client, client_of, Thread, until_exec, client_clear)

static int64_t recall_start(const Client *client, uint64_t inode)
{
    for (guint i = 0; client->requests && i < client->requests->len; i++) {
        if (g_array_index(client->requests, Request, i).inode == inode)
            return g_array_index(client->requests, Request, i).since_ns;
    }
    return 0;
}

static guint count_role(const Snapshot *snapshot, SocketRole role)
{
    guint count = 0;
    for (guint i = 0; snapshot->sockets && i < snapshot->descriptors->len; i++)
        count += snapshot->sockets[i].role == role;
    return count;
}

bool requests_note_wait(Thread *thread)
{
    const Snapshot *snapshot = thread->snapshot;
    if (snapshot->state != 'S' || !count_role(snapshot, SOCKET_OPENED))
        return false;
    Client *client = client_of(thread);
    GArray *requests = g_array_new(false, false, sizeof(Request));
    g_array_set_clear_func(requests, request_clear);
    for (guint i = 0; i < snapshot->descriptors->len; i++) {
        uint64_t inode = g_array_index(snapshot->descriptors, Descriptor, i).inode;
        if (snapshot->sockets[i].role == SOCKET_OPENED)
            g_array_append_vals(
                requests,
                &(Request){inode, g_strdup(snapshot->sockets[i].name), recall_start(client, inode)},
                1);
    }
    client_clear(client);
    client->requests = requests;
    client->clients = count_role(snapshot, SOCKET_ACCEPTED);
    client->is_loop =
        requests->len > 1 || client->clients || count_role(snapshot, SOCKET_LISTENING);
    return true;
}

/* By its listener, which outlasts the search. Where a sampled parent has that, by the connection.
 */
static void note_outsider(Target *target, Client *client, const Request *request, FarEnd far_end)
{
    const Descriptor end = {.type = DESCRIPTOR_SOCKET};
    if (client->outside_pauses < NOTED_PAUSES) {
        client->outside_pauses++;
        return;
    }
    int pid = far_end.listener ? outsiders_find(target, &end, far_end.listener) : 0;
    pid = pid ?: far_end.accepted ? outsiders_find(target, &end, far_end.accepted) : 0;
    ProcStat server;
    if (!pid || !procfs_read_stat((Task){pid, pid}, NULL, &server))
        return;
    batch_notice(target->batch, (Notice){NOTICE_UNSAMPLED_PEER, .name = server.name,
                                         .path = g_intern_string(request->name)});
    client->outside_pauses = 0;
}

static Blocker follow(Target *target, Client *client, Request *request, const Thread *thread,
                      Thread **chosen)
{
    bool is_asked = client->asked_at + 1 >= target->serial && client->asked_at;
    Server server = servers_find(target, thread, request->inode);
    if (!server.process && (server.far_end.accepted || server.far_end.listener) &&
        (!client->is_loop || is_asked))
        note_outsider(target, client, request, server.far_end);
    if (client->is_loop && server.process && servers_await_request(target, &server)) {
        request->since_ns = 0;
        return (Blocker){0};
    }
    request->since_ns = request->since_ns ?: target->now_ns;
    /* It was made before the loop's own client asked, and so for another. */
    bool is_earlier = client->is_loop && is_asked &&
                      request->since_ns < client->asked_ns - 2 * target->options.interval_ns;
    return server.process && !is_earlier
               ? servers_choose_thread(target, &server, request->since_ns, chosen)
               : (Blocker){0};
}

Blocker requests_resolve(Target *target, const Wait *wait)
{
    Client *client = client_of(wait->thread);
    Blocker best = {0};
    const Request *oldest = NULL;
    Thread *server = NULL;
    bool has_rival = false;
    FOR_EACH_VALUE (Request, request, client->requests) {
        Thread *chosen = NULL;
        Blocker blocker = follow(target, client, request, wait->thread, &chosen);
        has_rival |= oldest && blocker.link && blocker.holder != best.holder;
        if (blocker.link && (!oldest || request->since_ns < oldest->since_ns)) {
            oldest = request;
            best = blocker;
            server = chosen;
        }
    }
    if (best.link && (has_rival || client->clients > 1))
        best.flags |= CHANGE_SHARED;
    if (server && client_of(server)->asked_at != target->serial) {
        client_of(server)->asked_at = target->serial;
        client_of(server)->asked_ns = oldest->since_ns;
    }
    servers_set_passing(wait->thread, best.link || !client->is_loop);
    return best;
}
