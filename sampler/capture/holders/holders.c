#include "sampler/capture/holders/holders.h"

#include "sampler/capture/holders/file_locks.h"
#include "sampler/capture/holders/locks.h"
#include "sampler/capture/holders/peers.h"

#include <sys/wait.h>

/* A descriptor can pass to another process while its peer sleeps. */
#define PEER_EXPIRES_NS (250 * NS_PER_MS)

void holders_forget(Target *target, Thread *thread)
{
    g_hash_table_remove(target->waiters, thread);
    g_clear_pointer(&thread->wait.descriptors, g_array_unref);
}

Claim holders_claim_process(const Process *process)
{
    Claim claim = {.link = LINK_CHANGING};
    for (guint i = 0; i < process->threads->len && !claim.holder; i++)
        claim.holder = ((const Thread *)process->threads->pdata[i])->id;
    if (claim.holder)
        claim.link = g_hash_table_size(process->by_inner_tid) == 1 ? LINK_THREAD : LINK_PROCESS;
    return claim;
}

/* Only one pid if the call names it, in the caller's own namespace. */
static Claim claim_children(const Target *target, const Process *parent, int only_pid)
{
    Claim claim = {0};
    for (guint i = 0; i < target->processes->len; i++) {
        const Process *child = target->processes->pdata[i];
        int pid = parent->is_nested ? child->inner_pid : child->pid;
        if (child->parent != parent->pid || !child->id || (only_pid > 0 && pid != only_pid))
            continue;
        claim = claim.link ? (Claim){.link = LINK_CHILDREN} : holders_claim_process(child);
        claim.is_child = true;
    }
    return claim;
}

static int awaited_pid(const Call *call)
{
    if (call_is(call, "waitid"))
        return call->arguments[0] == P_PID ? (int)call->arguments[1] : 0;
    return call_role(call) == CALL_WAIT ? (int)call->arguments[0] : 0;
}

static bool waits_for_children(const Call *call)
{
    CallRole role = call_role(call);
    return role == CALL_WAIT || role == CALL_FORK || call_is(call, "sigsuspend") ||
           call_is(call, "sigtimedwait");
}

static bool can_have_holder(const Target *target, const Snapshot *snapshot)
{
    const Call *call = &snapshot->call;
    if (snapshot->state != 'S' && snapshot->state != 'D')
        return false;
    if (call_role(call) == CALL_FUTEX)
        return locks_may_have_owner(call);
    if (file_locks_is_wait(call) || waits_for_children(call))
        return call_role(call) != CALL_FORK || snapshot->is_vfork;
    return (target->options.children || target->processes->len > 1) && peers_may_exist(snapshot);
}

static void begin_wait(Target *target, Thread *thread)
{
    const Snapshot *snapshot = thread->snapshot;
    holders_forget(target, thread);
    thread->claim = (Claim){0};
    if (!can_have_holder(target, snapshot))
        return;
    thread->wait = (Wait){
        .call = snapshot->call,
        .descriptors = snapshot->descriptors ? g_array_ref(snapshot->descriptors) : NULL,
        .since_ns = target->now_ns,
    };
    g_hash_table_add(target->waiters, thread);
}

/* False if the wait turns out to have no holder at all. */
static bool resolve(Target *target, Thread *thread, Claim *claim)
{
    Wait *wait = &thread->wait;
    if (call_role(&wait->call) == CALL_FUTEX)
        return locks_resolve(target, thread, claim);
    if (file_locks_is_wait(&wait->call)) {
        *claim = file_locks_resolve(target, thread);
        return true;
    }
    /* A process can be claimed only once it has an id, which may be a pause after it appeared. */
    uint64_t generation = target->generation + target->process_ids;
    bool holder_lost = claim->holder && target->thread_lost_at == target->serial;
    if (wait->resolved_ns && wait->resolved_generation == generation && !holder_lost &&
        claim->link != LINK_CHANGING && target->now_ns - wait->resolved_ns < PEER_EXPIRES_NS)
        return true;
    wait->resolved_ns = target->now_ns;
    wait->resolved_generation = generation;
    bool only_itself = false;
    if (!waits_for_children(&wait->call))
        *claim = peers_resolve(target, thread, &only_itself);
    /* A pipe from itself is how make, and many an event loop, hear that a child has ended. */
    if (waits_for_children(&wait->call) || only_itself)
        *claim = claim_children(target, thread->process, awaited_pid(&wait->call));
    return true;
}

static bool claim_equal(const Claim *a, const Claim *b)
{
    return a->link == b->link && a->holder == b->holder && a->outside_pid == b->outside_pid;
}

void holders_update(Target *target)
{
    for (guint p = 0; p < target->processes->len; p++) {
        const Process *process = target->processes->pdata[p];
        for (guint i = 0; i < process->touched->len; i++) {
            Thread *thread = process->touched->pdata[i];
            if (thread->snapshot)
                begin_wait(target, thread);
        }
    }
    GHashTableIter waiters;
    void *each;
    g_hash_table_iter_init(&waiters, target->waiters);
    while (g_hash_table_iter_next(&waiters, &each, NULL)) {
        Thread *thread = each;
        Claim claim = thread->claim;
        if (!resolve(target, thread, &claim))
            g_hash_table_iter_remove(&waiters);
        if (claim_equal(&claim, &thread->claim))
            continue;
        ProcStat outsider;
        if (claim.outside_pid &&
            procfs_read_stat((Task){claim.outside_pid, claim.outside_pid}, NULL, &outsider))
            g_strlcpy(claim.outside_name, outsider.name, sizeof claim.outside_name);
        thread_touch(thread, NULL);
        thread->claim = claim;
    }
    target->shares_locks = false;
    for (guint p = 0; p < target->processes->len; p++) {
        Process *process = target->processes->pdata[p];
        locks_end_pause(target, process);
        target->shares_locks |= process->shares_locks;
    }
}
