#include "sampler/capture/holders/peers.h"

#include "profile/lists.h"
#include "sampler/capture/holders/outsiders.h"
#include "sampler/linux/sockets/unix_socket.h"

static bool is_pidfd(const Descriptor *descriptor)
{
    return descriptor->type == DESCRIPTOR_EVENT && strstr(descriptor->path, "pidfd");
}

bool peers_may_exist(const Target *target, const Snapshot *snapshot)
{
    const GArray *set = snapshot->descriptors;
    if (!set || set->len < snapshot->descriptor_count || call_role(&snapshot->call) == CALL_ACCEPT)
        return false;
    bool any = false, has_company = target->options.children || target->processes->len > 1;
    for (guint i = 0; i < set->len; i++) {
        Descriptor *each = &g_array_index(set, Descriptor, i);
        if (each->type == DESCRIPTOR_SOCKET && snapshot->sockets[i].peer) {
            each->peer = snapshot->sockets[i].peer;
            each->knows_peer = true;
            each->is_pair = snapshot->sockets[i].role == SOCKET_PAIR;
        }
        bool has_peer = each->type == DESCRIPTOR_PIPE || each->is_pair ||
                        (has_company && (each->type == DESCRIPTOR_SOCKET || is_pidfd(each)));
        if (!has_peer && each->type != DESCRIPTOR_EVENT)
            return false;
        any |= has_peer;
    }
    return any;
}

bool peers_has_other_end(Process *process, const Descriptor *end, uint64_t inode)
{
    Task task = process_task(process);
    descriptor_table_update(&process->descriptors, task);
    const GArray *table = process->descriptors.descriptors;
    for (guint i = 0; i < table->len; i++) {
        const Descriptor *each = &g_array_index(table, Descriptor, i);
        if (each->type != end->type || each->inode != inode || each->device != end->device ||
            !(end->writing ? each->reading : each->writing))
            continue;
        if (!process->descriptors.outdated)
            return true;
        g_auto(Descriptor) now = descriptor_read(task, each->fd);
        if (now.inode == inode)
            return true;
    }
    return false;
}

static bool is_ancestor(const Target *target, const Process *ancestor, const Process *process)
{
    for (guint step = 0; process && step < target->processes->len; step++) {
        process = target_find_process(target, process->parent);
        if (process == ancestor)
            return true;
    }
    return false;
}

/* A shell or wrapper keeps a copy of the end that it handed to its child. */
static Blocker blocker_from_youngest(const Target *target, const GPtrArray *peers)
{
    Blocker blocker = {0};
    for (guint i = 0; i < peers->len; i++) {
        bool has_heir = false;
        for (guint j = 0; j < peers->len && !has_heir; j++)
            has_heir = is_ancestor(target, peers->pdata[i], peers->pdata[j]);
        if (!has_heir && blocker.link)
            return (Blocker){.link = LINK_CHILDREN};
        if (!has_heir)
            blocker = process_as_blocker(peers->pdata[i]);
    }
    return blocker;
}

/* The inode of its other end, or 0. A socket keeps its peer, so the kernel is asked once. */
static uint64_t other_end_of(Task task, Descriptor *end)
{
    UnixSocket socket;
    if (end->type != DESCRIPTOR_SOCKET || !end->inode)
        return end->inode;
    if (!end->knows_peer) {
        bool is_unix = unix_socket_read(task, end->inode, &socket);
        end->peer = is_unix ? socket.peer : 0;
        /* A connection has none until it is accepted. */
        end->knows_peer = !is_unix || socket.listening || socket.peer;
    }
    return end->peer;
}

/* Among other descriptors, a pipe from its parent is there to tell of that one's end. */
static bool is_lifeline(const Wait *wait, bool is_from_ancestor)
{
    return wait->descriptors->len > 1 && is_from_ancestor;
}

/* Which processes have each pipe and socket, so that a waiter need not ask them all. */
typedef struct {
    GHashTable *by_inode; /* of arrays of Process */
    uint64_t serial;
} Owners;

static void owners_clear(Owners *owners)
{
    g_clear_pointer(&owners->by_inode, g_hash_table_unref);
}

DEFINE_STATE(Owners, owners_of, Target, for_life, owners_clear)

static void add_owner(GHashTable *by_inode, uint64_t inode, Process *process)
{
    GPtrArray *owners = g_hash_table_lookup(by_inode, GSIZE_TO_POINTER(inode));
    if (!owners)
        g_hash_table_insert(by_inode, GSIZE_TO_POINTER(inode), owners = g_ptr_array_new());
    if (!owners->len || owners->pdata[owners->len - 1] != process)
        g_ptr_array_add(owners, process);
}

/* NULL if there are none. */
static const GPtrArray *find_owners(const Target *target, uint64_t inode)
{
    Owners *owners = owners_of(target);
    if (owners->serial != target->serial) {
        owners_clear(owners);
        owners->by_inode =
            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
        FOR_EACH (Process, process, target->processes) {
            descriptor_table_update(&process->descriptors, process_task(process));
            FOR_EACH_VALUE (const Descriptor, each, process->descriptors.descriptors) {
                if (descriptor_is_stream(each))
                    add_owner(owners->by_inode, each->inode, process);
            }
        }
        owners->serial = target->serial;
    }
    return g_hash_table_lookup(owners->by_inode, GSIZE_TO_POINTER(inode));
}

/* False if no sampled process has that end. */
static bool add_peers(const Target *target, const Wait *wait, const Descriptor *end,
                      uint64_t other_end, GPtrArray *peers)
{
    const Process *own = wait->thread->process;
    bool found = false;
    const GPtrArray *owners = target->processes->len > 1 ? find_owners(target, other_end) : NULL;
    for (guint p = 0; owners && p < owners->len; p++) {
        Process *process = owners->pdata[p];
        if (process == own || !process->id || !peers_has_other_end(process, end, other_end))
            continue;
        found = true;
        if (!is_lifeline(wait, is_ancestor(target, process, own)) &&
            !g_ptr_array_find(peers, process, NULL))
            g_ptr_array_add(peers, process);
    }
    return found;
}

/* A socket with a name says whom it leads to already. */
static int find_outsider(Target *target, const Wait *wait, const Descriptor *end, uint64_t inode)
{
    int pid = end->type == DESCRIPTOR_PIPE || end->is_pair ? outsiders_find(target, end, inode) : 0;
    return is_lifeline(wait, pid == wait->thread->process->parent) ? 0 : pid;
}

Blocker peers_resolve(Target *target, const Wait *wait, bool *only_itself)
{
    const GArray *set = wait->descriptors;
    g_autoptr(GPtrArray) peers = g_ptr_array_new();
    bool any_other = false, any_unknown = false;
    int outsider = 0;
    for (guint i = 0; i < set->len; i++) {
        Descriptor *end = &g_array_index(set, Descriptor, i);
        if (end->type == DESCRIPTOR_EVENT)
            continue;
        uint64_t other_end = other_end_of(wait->thread->task, end);
        if (!other_end)
            return (Blocker){0};
        /* Processes that share both ends, like make's jobs, do not wait for each other by it. */
        if (peers_has_other_end(wait->thread->process, end, other_end))
            continue;
        any_other = true;
        if (add_peers(target, wait, end, other_end, peers))
            continue;
        int pid = find_outsider(target, wait, end, other_end);
        any_unknown |= !pid || (outsider && pid != outsider);
        outsider = pid;
    }
    if (any_unknown || (outsider && peers->len))
        return (Blocker){0};
    if (outsider)
        return (Blocker){.link = LINK_OUTSIDE, .outside_pid = outsider};
    *only_itself = !any_other && wait->thread->task.tid == wait->thread->task.pid;
    return blocker_from_youngest(target, peers);
}
