#include "sampler/capture/holders/knots.h"

#include "profile/lists.h"
#include "sampler/capture/holders/file_locks.h"
#include "sampler/capture/holders/outsiders.h"
#include "sampler/capture/holders/peers.h"
#include "sampler/linux/alarms.h"
#include "sampler/linux/clock.h"
#include "sampler/snapshot/futex_layout.h"

#include <unistd.h>

/* Most waits are over by then. */
#define PATIENCE_NS (100 * NS_PER_MS)

typedef enum {
    NEED_NOBODY, /* it runs, has a timeout, or can be woken from anywhere */
    NEED_SIBLING,
    NEED_OWNER, /* of a shared futex */
    NEED_FILE,
    NEED_CHILD,
    NEED_PIPES,
} Need;

typedef struct {
    Need need;
    int child;     /* the one pid that it waits for; otherwise not positive */
    bool is_poll;  /* which SIGCHLD's handler is often meant to end */
    GArray *pipes; /* of Descriptor */
    uint32_t next; /* in a knot: the thread that it is shown to wait for */
    bool is_alarmed;
} Waiting;

typedef struct {
    GArray *tids; /* of all that are tied, as int */
    guint cursor;
    int64_t next_round_ns;
    Ration ration;
} Knots;

typedef struct {
    Target *target;
    Blocker (*blocker_of)(const Thread *thread);
    GPtrArray *members; /* of Process */
    GHashTable *next;   /* Thread -> Process */
} Proof;

static void waiting_clear(Waiting *waiting)
{
    g_clear_pointer(&waiting->pipes, g_array_unref);
}

static void knots_clear(Knots *knots)
{
    g_clear_pointer(&knots->tids, g_array_unref);
}

DEFINE_STATE(Waiting, waiting_of, Thread, until_exec, waiting_clear)
DEFINE_STATE(Knots, knots_of, Target, for_life, knots_clear)

/* Anybody may yet open a FIFO, and a socket's timeout cannot be seen. */
static bool awaits_only_pipes(const Snapshot *snapshot)
{
    const Call *call = &snapshot->call;
    CallRole role = call_role(call);
    bool is_endless = role == CALL_READ || role == CALL_WRITE ||
                      (role == CALL_SELECT && !call->arguments[4]) ||
                      (call_is(call, "poll") ? (int)call->arguments[2] < 0
                                             : role == CALL_POLL && !call->arguments[2]);
    if (!is_endless || !snapshot->descriptors ||
        snapshot->descriptors->len != snapshot->descriptor_count)
        return false;
    FOR_EACH_VALUE (const Descriptor, each, snapshot->descriptors) {
        if (!each->inode || !g_str_has_prefix(each->path, "pipe:"))
            return false;
    }
    return true;
}

static Need find_need(const Snapshot *snapshot)
{
    const Call *call = &snapshot->call;
    if (snapshot->state != 'S' || snapshot->is_frozen)
        return NEED_NOBODY;
    if (call_role(call) == CALL_FUTEX && !futex_has_timeout(call))
        return futex_is_private(call) ? NEED_SIBLING : NEED_OWNER;
    if (call_role(call) == CALL_WAIT)
        return NEED_CHILD;
    return file_locks_is_wait(call)      ? NEED_FILE
           : awaits_only_pipes(snapshot) ? NEED_PIPES
                                         : NEED_NOBODY;
}

void knots_note_wait(Thread *thread)
{
    const Snapshot *snapshot = thread->snapshot;
    CallRole role = call_role(&snapshot->call);
    Waiting *waiting = waiting_of(thread);
    waiting_clear(waiting);
    waiting->need = find_need(snapshot);
    waiting->is_alarmed &= !thread->ran;
    waiting->child = call_awaited_pid(&snapshot->call);
    waiting->is_poll = role == CALL_POLL || role == CALL_SELECT;
    if (waiting->need == NEED_PIPES)
        waiting->pipes = g_array_ref(snapshot->descriptors);
}

Blocker knots_amend(const Thread *thread, Blocker blocker)
{
    uint32_t next = waiting_of(thread)->next;
    if (next)
        blocker = (Blocker){LINK_THREAD, next, .is_child = blocker.is_child, .flags = CHANGE_TIED};
    blocker.flags |= blocker.link && waiting_of(thread)->is_alarmed ? CHANGE_ALARMED : 0;
    return blocker;
}

static bool is_still(const Target *target, const Thread *thread)
{
    /* A dump has no time for patience. */
    return !thread->gone && thread->id && thread->settled && !thread->ran &&
           waiting_of(thread)->need != NEED_NOBODY &&
           (target->serial == 2 || target->now_ns - thread->ran_ns >= PATIENCE_NS / 2);
}

/* `waiter` may be NULL. False if the process can still act. */
static bool add_member(Proof *proof, const Thread *waiter, Process *process)
{
    const Process *before = g_hash_table_lookup(proof->next, waiter);
    if (waiter && (!before || before == waiter->process))
        g_hash_table_insert(proof->next, (void *)waiter, process);
    if (g_ptr_array_find(proof->members, process, NULL))
        return true;
    FOR_EACH (const Thread, thread, process->threads) {
        if (!is_still(proof->target, thread))
            return false;
    }
    g_ptr_array_add(proof->members, process);
    return process->threads->len;
}

static bool add_holder(Proof *proof, const Thread *waiter, uint32_t holder)
{
    FOR_EACH (Process, process, proof->target->processes) {
        FOR_EACH (const Thread, thread, process->threads) {
            if (holder && thread->id == holder)
                return add_member(proof, waiter, process);
        }
    }
    return false;
}

static bool add_children(Proof *proof, const Thread *thread)
{
    const Waiting *waiting = waiting_of(thread);
    const Process *parent = thread->process;
    FOR_EACH (Process, child, proof->target->processes) {
        int pid = parent->is_nested ? child->inner_pid : child->pid;
        if (child->parent == parent->pid && (waiting->child <= 0 || waiting->child == pid) &&
            !add_member(proof, waiting->need == NEED_CHILD ? thread : NULL, child))
            return false;
    }
    return true;
}

/* A process that reads a pipe of its own is waiting for a signal, if it handles any. */
static bool awaits_handler(const Proof *proof, const Thread *thread, const Descriptor *end)
{
    const uint64_t libcs_own = PROC_SIGNAL_BIT(32) | PROC_SIGNAL_BIT(33);
    ProcSignals signals;
    return !end->writing && g_hash_table_lookup(proof->next, thread) == thread->process &&
           (!procfs_read_signals(thread->task, &signals) || signals.caught & ~libcs_own);
}

static bool add_other_ends(Proof *proof, const Thread *thread)
{
    FOR_EACH_VALUE (const Descriptor, end, waiting_of(thread)->pipes) {
        bool any = false;
        FOR_EACH (Process, process, proof->target->processes) {
            if (!peers_has_other_end(process, end, end->inode))
                continue;
            any = true;
            if (!add_member(proof, thread, process))
                return false;
        }
        if (!any || awaits_handler(proof, thread, end))
            return false;
    }
    return !waiting_of(thread)->is_poll || add_children(proof, thread);
}

/* Adds all that could end the thread's wait. Its link comes first, as that mostly settles it. */
static bool add_wakers(Proof *proof, const Thread *thread)
{
    Need need = waiting_of(thread)->need;
    uint32_t holder = proof->blocker_of(thread).holder;
    if (need == NEED_SIBLING)
        return true;
    if (need == NEED_OWNER || need == NEED_FILE)
        return add_holder(proof, need == NEED_FILE ? thread : NULL, holder);
    if (need == NEED_CHILD)
        return add_children(proof, thread) && g_hash_table_contains(proof->next, thread);
    return (!holder || add_holder(proof, NULL, holder)) && add_other_ends(proof, thread);
}

/* Tables of descriptors can be stale, and not every process is sampled. So all are asked. */
static bool has_outside_help(const Proof *proof)
{
    g_autoptr(GArray) ends = g_array_new(false, false, sizeof(Descriptor));
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Process, process, proof->members) {
        FOR_EACH (const Thread, thread, process->threads) {
            const Waiting *waiting = waiting_of(thread);
            if (waiting->pipes)
                g_array_append_vals(ends, waiting->pipes->data, waiting->pipes->len);
            if (waiting->is_poll || (waiting->need == NEED_CHILD && waiting->child <= 0))
                g_hash_table_add(parents, GINT_TO_POINTER(process->pid));
        }
    }
    g_autoptr(GArray) pids = procfs_list_numbers(getpid(), "/proc", G_MAXUINT);
    if (!pids)
        return true;
    FOR_EACH_VALUE (const int, pid, pids) {
        ProcStat stat;
        if (g_ptr_array_find(proof->members, target_find_process(proof->target, *pid), NULL) ||
            !procfs_read_stat((Task){*pid, *pid}, NULL, &stat) || stat.flags & TASK_KERNEL_THREAD)
            continue;
        if (g_hash_table_contains(parents, GINT_TO_POINTER(stat.parent)) ||
            (ends->len && outsiders_has_other_end(*pid, ends)))
            return true;
    }
    return false;
}

/* One that waits for another process in turn, so that the cycle goes on. */
static const Thread *choose_thread(const Proof *proof, const Process *process)
{
    FOR_EACH (const Thread, thread, process->threads) {
        if (g_hash_table_contains(proof->next, thread))
            return thread;
    }
    return process->threads->pdata[0];
}

/* A signal ends these waits, unlike one for a mutex. `flock -w` and many a timeout rely on that. */
static void note_alarms(const Target *target, const Process *process)
{
    const Backlog *backlog = target->options.backlog;
    bool has_asked = false, is_alarmed = false;
    FOR_EACH (Thread, thread, process->threads) {
        Waiting *waiting = waiting_of(thread);
        if (thread->gone || (!waiting->next && waiting->need != NEED_FILE))
            continue;
        if (!has_asked)
            is_alarmed = alarms_may_be_pending(process->pid, backlog ? backlog->alarms : NULL);
        has_asked = true;
        if (waiting->is_alarmed != is_alarmed)
            thread_touch(thread, NULL);
        waiting->is_alarmed = is_alarmed;
    }
}

static void tie(const Proof *proof)
{
    FOR_EACH (const Process, process, proof->members) {
        FOR_EACH (Thread, thread, process->threads) {
            const Process *next = g_hash_table_lookup(proof->next, thread);
            g_array_append_val(knots_of(proof->target)->tids, thread->task.tid);
            if (!next || waiting_of(thread)->next)
                continue;
            waiting_of(thread)->next = choose_thread(proof, next)->id;
            thread_touch(thread, NULL);
        }
        note_alarms(proof->target, process);
    }
}

/* Those that merely wait for a knot are left out of it. */
static void try_process(Target *target, Process *process, Blocker (*blocker_of)(const Thread *))
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    g_autoptr(GHashTable) next = g_hash_table_new(NULL, NULL);
    Proof proof = {target, blocker_of, members, next};
    if (!add_member(&proof, NULL, process))
        return;
    for (guint i = 0; i < members->len; i++) {
        FOR_EACH (const Thread, thread, ((const Process *)members->pdata[i])->threads) {
            if (waiting_of(thread)->next || !add_wakers(&proof, thread))
                return;
        }
    }
    if (g_hash_table_size(next) && !has_outside_help(&proof))
        tie(&proof);
}

/* All of them, if one has moved. Those that hold are soon proved again. */
static void untie(Target *target, GArray *tids)
{
    bool has_moved = false;
    FOR_EACH_VALUE (const int, tid, tids) {
        const Thread *thread = target_find_thread(target, *tid);
        has_moved |= !thread || thread->ran || waiting_of(thread)->need == NEED_NOBODY;
    }
    if (!has_moved)
        return;
    FOR_EACH_VALUE (const int, tid, tids) {
        Thread *thread = target_find_thread(target, *tid);
        if (thread && waiting_of(thread)->next) {
            waiting_of(thread)->next = 0;
            thread_touch(thread, NULL);
        }
    }
    g_array_set_size(tids, 0);
}

void knots_update(Target *target, Blocker (*blocker_of)(const Thread *thread))
{
    Knots *knots = knots_of(target);
    knots->tids = knots->tids ?: g_array_new(false, false, sizeof(int));
    untie(target, knots->tids);
    if (target->serial < 2 || target->now_ns < knots->next_round_ns)
        return;
    knots->next_round_ns = target->now_ns + PATIENCE_NS;
    for (guint left = target->processes->len; left && ration_allows(&knots->ration); left--) {
        int64_t began_ns = clock_now();
        knots->cursor = (knots->cursor + 1) % target->processes->len;
        note_alarms(target, target->processes->pdata[knots->cursor]);
        try_process(target, target->processes->pdata[knots->cursor], blocker_of);
        ration_charge(&knots->ration, began_ns, USUAL_RATION);
    }
}
