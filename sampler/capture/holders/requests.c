#include "sampler/capture/holders/requests.h"

#include "profile/lists.h"
#include "sampler/capture/holders/outsiders.h"
#include "sampler/capture/holders/servers.h"

/* A server that is not sampled is worth a note once it has been awaited at this many pauses. */
enum {
    NOTED_PAUSES = 5
};

/* A client goes from sending its request to waiting in less CPU time than this. On a busy machine
 * that can take any number of pauses. */
#define SENDING_CPU_NS NS_PER_MS

/* It was made between the two times. Those are the starts of pauses, which may be far apart. */
typedef struct {
    uint64_t inode;
    char *name;
    int64_t after_ns;
    int64_t seen_ns;   /* 0 while there is none */
    bool may_be_older; /* than the launch, as its connection is */
} Request;

typedef struct {
    GArray *requests; /* of Request: one for each connection that it was last seen to wait on */
    guint clients;    /* accepted connections in that wait */
    bool is_loop;
    int64_t asked_ns; /* `after_ns` of the request of a sampled client of its own */
    uint64_t asked_at;
    unsigned outside_pauses;
    int64_t after_ns; /* for a request that it is found waiting for now */
    int64_t mark_ns;  /* the next such time, once it has run on from `mark_cpu_ns` */
    int64_t mark_cpu_ns;
    bool was_asleep;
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
DEFINE_STATE(bool, has_news, Target, for_life, NULL)

static void note_progress(const Target *target, const Thread *thread, Client *client)
{
    const Snapshot *snapshot = thread->snapshot;
    bool has_woken = !client->mark_ns || (client->was_asleep && thread->ran);
    if (has_woken || thread->counters.cpu_ns - client->mark_cpu_ns >= SENDING_CPU_NS) {
        client->after_ns = has_woken ? target->before_ns : client->mark_ns;
        client->mark_ns = target->now_ns;
        client->mark_cpu_ns = thread->counters.cpu_ns;
    }
    /* An interpreter's lock has to be taken again between sending and waiting. */
    client->was_asleep = snapshot->state == 'S' && snapshot->language_wait.wait_class != CLASS_LOCK;
}

static Request recall_request(const Target *target, const Client *client, uint64_t inode)
{
    for (guint i = 0; client->requests && i < client->requests->len; i++) {
        if (g_array_index(client->requests, Request, i).inode == inode)
            return g_array_index(client->requests, Request, i);
    }
    const Backlog *backlog = target->options.backlog;
    bool is_older = backlog && client->after_ns <= backlog->taken_ns &&
                    g_hash_table_contains(backlog->sockets, GSIZE_TO_POINTER(inode));
    return (Request){inode, .after_ns = is_older ? 0 : client->after_ns, .may_be_older = is_older};
}

static guint count_role(const Snapshot *snapshot, SocketRole role)
{
    guint count = 0;
    for (guint i = 0; snapshot->sockets && i < snapshot->descriptors->len; i++)
        count += snapshot->sockets[i].role == role;
    return count;
}

bool requests_note_wait(const Target *target, Thread *thread)
{
    const Snapshot *snapshot = thread->snapshot;
    Client *client = client_of(thread);
    note_progress(target, thread, client);
    if (snapshot->state != 'S' || !count_role(snapshot, SOCKET_OPENED))
        return false;
    GArray *requests = g_array_new(false, false, sizeof(Request));
    g_array_set_clear_func(requests, request_clear);
    for (guint i = 0; i < snapshot->descriptors->len; i++) {
        if (snapshot->sockets[i].role != SOCKET_OPENED)
            continue;
        Request request = recall_request(target, client,
                                         g_array_index(snapshot->descriptors, Descriptor, i).inode);
        request.name = g_strdup(snapshot->sockets[i].name);
        g_array_append_val(requests, request);
    }
    client_clear(client);
    client->requests = requests;
    client->clients = count_role(snapshot, SOCKET_ACCEPTED);
    client->is_loop =
        requests->len > 1 || client->clients || count_role(snapshot, SOCKET_LISTENING);
    servers_set_passing(thread, !client->is_loop);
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

static bool has_asker(const Target *target, const Client *client)
{
    return client->asked_at && client->asked_at + 1 >= target->serial;
}

static Blocker follow(Target *target, Client *client, Request *request, const Thread *thread,
                      Choice *choice)
{
    bool is_asked = has_asker(target, client);
    Server server = servers_find(target, thread, request->inode);
    if (!server.process && (server.far_end.accepted || server.far_end.listener) &&
        (!client->is_loop || is_asked))
        note_outsider(target, client, request, server.far_end);
    if (client->is_loop && server.process && servers_await_request(target, &server)) {
        *request = (Request){request->inode, request->name, .after_ns = target->now_ns};
        return (Blocker){0};
    }
    request->seen_ns = request->seen_ns ?: target->now_ns;
    if (!server.process)
        return (Blocker){0};
    /* It was made before this client's own client asked, and so for another. */
    bool is_earlier = is_asked && request->seen_ns < client->asked_ns;
    int64_t after_ns =
        is_asked && !is_earlier ? MAX(request->after_ns, client->asked_ns) : request->after_ns;
    Blocker blocker = servers_choose_thread(target, &server, after_ns, choice);
    is_earlier |= is_asked && request->may_be_older && choice->is_earlier;
    return client->is_loop && is_earlier ? (Blocker){0} : blocker;
}

static void pass_on(Target *target, const Choice *choice)
{
    Client *server = client_of(choice->thread);
    if (server->asked_at == target->serial)
        return;
    *has_news(target) |=
        server->requests && (!has_asker(target, server) || server->asked_ns != choice->after_ns);
    server->asked_at = target->serial;
    server->asked_ns = choice->after_ns;
}

bool requests_take_news(Target *target)
{
    bool any = *has_news(target);
    *has_news(target) = false;
    return any;
}

Blocker requests_resolve(Target *target, const Wait *wait)
{
    Client *client = client_of(wait->thread);
    Blocker best = {0};
    const Request *oldest = NULL;
    Choice server = {0};
    bool has_rival = false;
    FOR_EACH_VALUE (Request, request, client->requests) {
        Choice chosen = {0};
        Blocker blocker = follow(target, client, request, wait->thread, &chosen);
        has_rival |= oldest && blocker.link && blocker.holder != best.holder;
        if (blocker.link && (!oldest || request->seen_ns < oldest->seen_ns)) {
            oldest = request;
            best = blocker;
            server = chosen;
        }
    }
    if (best.link && (has_rival || client->clients > 1))
        best.flags |= CHANGE_SHARED;
    if (server.thread)
        pass_on(target, &server);
    servers_set_passing(wait->thread, best.link || !client->is_loop);
    return best;
}
