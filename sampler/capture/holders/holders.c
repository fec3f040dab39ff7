#include "sampler/capture/holders/holders.h"

#include "sampler/capture/holders/databases.h"
#include "sampler/capture/holders/file_locks.h"
#include "sampler/capture/holders/knots.h"
#include "sampler/capture/holders/locks.h"
#include "sampler/capture/holders/outsiders.h"
#include "sampler/capture/holders/peers.h"
#include "sampler/capture/holders/requests.h"
#include "sampler/capture/holders/servers.h"

/* A descriptor can pass to another process while its peer sleeps. */
#define PEER_EXPIRES_NS (250 * NS_PER_MS)

/* Of a chain of requests, within one pause. A longer one is followed at the next. */
enum {
    MAX_HOPS = 4
};

typedef struct {
    Wait wait;
    Blocker blocker;
    GHashTable *waiters; /* the target's set of these, while it is in that */
    int64_t resolved_ns;
    uint64_t resolved_generation;
    bool is_request;
} Waiter;

static void waiter_clear(Waiter *waiter)
{
    if (waiter->waiters)
        g_hash_table_remove(waiter->waiters, waiter);
    g_clear_pointer(&waiter->wait.descriptors, g_array_unref);
    *waiter = (Waiter){0};
}

static void set_clear(GHashTable **set)
{
    g_hash_table_unref(*set);
}

DEFINE_STATE(Waiter, waiter_of, Thread, until_exec, waiter_clear)
DEFINE_STATE(GHashTable *, waiters_of, Target, for_life, set_clear)

static Blocker find_link(const Thread *thread)
{
    return waiter_of(thread)->blocker;
}

Blocker holders_find_blocker(const Thread *thread)
{
    return knots_amend(thread, find_link(thread));
}

/* Only one pid if the call names it, in the caller's own namespace. */
static Blocker blocker_from_children(const Target *target, const Process *parent, int only_pid)
{
    Blocker blocker = {0};
    for (guint i = 0; i < target->processes->len; i++) {
        const Process *child = target->processes->pdata[i];
        int pid = parent->is_nested ? child->inner_pid : child->pid;
        if (child->parent != parent->pid || !child->id || (only_pid > 0 && pid != only_pid))
            continue;
        blocker = blocker.link ? (Blocker){.link = LINK_CHILDREN} : process_as_blocker(child);
        blocker.is_child = true;
    }
    return blocker;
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
    if ((snapshot->state != 'S' && snapshot->state != 'D') || snapshot->is_frozen)
        return false;
    if (call_role(call) == CALL_FUTEX)
        return snapshot->language_wait.kind ? snapshot->language_wait.owner
                                            : locks_may_have_owner(call);
    if (file_locks_is_wait(call) || waits_for_children(call))
        return call_role(call) != CALL_FORK || snapshot->is_vfork;
    return databases_may_be_awaited(snapshot) || peers_may_exist(target, snapshot);
}

static void begin_wait(Target *target, Thread *thread)
{
    const Snapshot *snapshot = thread->snapshot;
    Waiter *waiter = waiter_of(thread);
    waiter_clear(waiter);
    knots_note_wait(thread);
    servers_note(target, thread);
    waiter->is_request = requests_note_wait(target, thread);
    if (!waiter->is_request && !can_have_holder(target, snapshot))
        return;
    waiter->wait = (Wait){thread, snapshot->call,
                          snapshot->descriptors ? g_array_ref(snapshot->descriptors) : NULL,
                          target->now_ns, snapshot->language_wait};
    waiter->waiters = *waiters_of(target);
    g_hash_table_add(waiter->waiters, waiter);
}

/* False if the wait turns out to have no holder at all. */
static bool resolve(Target *target, Waiter *waiter, Blocker *blocker)
{
    const Wait *wait = &waiter->wait;
    if (call_role(&wait->call) == CALL_FUTEX)
        return locks_resolve(target, wait, blocker);
    if (file_locks_is_wait(&wait->call)) {
        *blocker = file_locks_resolve(target, wait);
        return true;
    }
    if (call_role(&wait->call) == CALL_SLEEP) {
        *blocker = databases_resolve(target, wait);
        return true;
    }
    if (waiter->is_request) {
        *blocker = requests_resolve(target, wait);
        return true;
    }
    bool holder_lost = blocker->holder && target->thread_lost_at == target->serial;
    if (waiter->resolved_ns && waiter->resolved_generation == target->generation && !holder_lost &&
        blocker->link != LINK_CHANGING && target->now_ns - waiter->resolved_ns < PEER_EXPIRES_NS)
        return true;
    waiter->resolved_ns = target->now_ns;
    waiter->resolved_generation = target->generation;
    bool only_itself = false;
    if (!waits_for_children(&wait->call))
        *blocker = peers_resolve(target, wait, &only_itself);
    /* A pipe from itself is how make, and many an event loop, hear that a child has ended. */
    if (waits_for_children(&wait->call) || only_itself)
        *blocker =
            blocker_from_children(target, wait->thread->process, call_awaited_pid(&wait->call));
    /* One that no pause has seen is still counted, as a brief child. */
    blocker->is_child |= target->options.children && (call_role(&wait->call) == CALL_WAIT ||
                                                      call_role(&wait->call) == CALL_FORK);
    return true;
}

static bool blocker_equal(const Blocker *a, const Blocker *b)
{
    return a->link == b->link && a->holder == b->holder && a->outside_pid == b->outside_pid &&
           a->is_child == b->is_child && a->flags == b->flags;
}

typedef enum {
    WAITS_ALL,
    WAITS_REQUESTS,
    WAITS_UNLINKED_PEERS
} Waits;

static void resolve_all(Target *target, Waits which)
{
    GHashTableIter waiters;
    void *each;
    g_hash_table_iter_init(&waiters, *waiters_of(target));
    while (g_hash_table_iter_next(&waiters, &each, NULL)) {
        Waiter *waiter = each;
        Thread *thread = waiter->wait.thread;
        if (thread->gone || (which == WAITS_REQUESTS && !waiter->is_request) ||
            (which == WAITS_UNLINKED_PEERS && (!waiter->resolved_ns || waiter->blocker.link)))
            continue;
        if (which == WAITS_UNLINKED_PEERS)
            waiter->resolved_ns = 0;
        Blocker blocker = waiter->blocker;
        if (!resolve(target, waiter, &blocker))
            g_hash_table_iter_remove(&waiters);
        if (blocker_equal(&blocker, &waiter->blocker))
            continue;
        ProcStat outsider;
        if (blocker.outside_pid &&
            procfs_read_stat((Task){blocker.outside_pid, blocker.outside_pid}, NULL, &outsider))
            g_strlcpy(blocker.outside_name, outsider.name, sizeof blocker.outside_name);
        thread_touch(thread, NULL);
        waiter->blocker = blocker;
    }
}

void holders_update(Target *target)
{
    if (!*waiters_of(target))
        *waiters_of(target) = g_hash_table_new(NULL, NULL);
    for (guint p = 0; p < target->processes->len; p++) {
        const Process *process = target->processes->pdata[p];
        for (guint i = 0; i < process->touched->len; i++) {
            Thread *thread = process->touched->pdata[i];
            if (thread->snapshot)
                begin_wait(target, thread);
        }
    }
    resolve_all(target, WAITS_ALL);
    for (int hop = 1; requests_take_news(target) && hop < MAX_HOPS; hop++)
        resolve_all(target, WAITS_REQUESTS);
    if (outsiders_search(target))
        resolve_all(target, WAITS_UNLINKED_PEERS);
    knots_update(target, find_link);
    locks_end_pause(target);
}
