#include "sampler/capture/holders/peers.h"

#include "sampler/linux/unix_socket.h"

static bool is_pidfd(const Descriptor *descriptor)
{
    return descriptor->type == DESCRIPTOR_EVENT && strstr(descriptor->path, "pidfd");
}

bool peers_may_exist(const Snapshot *snapshot)
{
    const GArray *set = snapshot->descriptors;
    if (!set || set->len < snapshot->descriptor_count || call_role(&snapshot->call) == CALL_ACCEPT)
        return false;
    bool any = false;
    for (guint i = 0; i < set->len; i++) {
        const Descriptor *each = &g_array_index(set, Descriptor, i);
        bool has_peer =
            each->type == DESCRIPTOR_PIPE || each->type == DESCRIPTOR_SOCKET || is_pidfd(each);
        if (!has_peer && each->type != DESCRIPTOR_EVENT)
            return false;
        any |= has_peer;
    }
    return any;
}

static bool has_other_end(Process *process, const Descriptor *end, uint64_t inode)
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
    if (end->type != DESCRIPTOR_SOCKET)
        return end->inode;
    if (!end->knows_peer) {
        bool is_unix = unix_socket_read(task, end->inode, &socket);
        end->peer = is_unix ? socket.peer : 0;
        /* A connection has none until it is accepted. */
        end->knows_peer = !is_unix || socket.listening || socket.peer;
    }
    return end->peer;
}

Blocker peers_resolve(Target *target, const Wait *wait, bool *only_itself)
{
    const GArray *set = wait->descriptors;
    g_autoptr(GPtrArray) peers = g_ptr_array_new();
    bool any_other = false;
    for (guint i = 0; i < set->len; i++) {
        Descriptor *end = &g_array_index(set, Descriptor, i);
        if (end->type == DESCRIPTOR_EVENT)
            continue;
        uint64_t other_end = other_end_of(wait->thread->task, end);
        if (!other_end)
            return (Blocker){0};
        /* Processes that share both ends, like make's jobs, do not wait for each other by it. */
        if (has_other_end(wait->thread->process, end, other_end))
            continue;
        bool found = false;
        for (guint p = 0; p < target->processes->len; p++) {
            Process *process = target->processes->pdata[p];
            if (process == wait->thread->process || !process->id ||
                !has_other_end(process, end, other_end))
                continue;
            found = any_other = true;
            /* Among other descriptors, a pipe from its parent is there to tell of that one's end.
             */
            bool is_lifeline = set->len > 1 && is_ancestor(target, process, wait->thread->process);
            if (!is_lifeline && !g_ptr_array_find(peers, process, NULL))
                g_ptr_array_add(peers, process);
        }
        if (!found)
            return (Blocker){0};
    }
    *only_itself = !any_other && wait->thread->task.tid == wait->thread->task.pid;
    return blocker_from_youngest(target, peers);
}
