/* Follows who waits for whom at each pause: holders, the ends of their chains, and deadlocks. */
#include "profile/fold.h"

/* A deadlocked thread runs when a signal ends its process, or has a handler. If its process is
 * still there this much later and the cycle is not, it was no deadlock. */
#define DEADLOCK_GRACE_NS (250 * NS_PER_MS)

/* A cycle that lasted this long is still reported after its process has died. */
#define DEADLOCK_LASTING_NS (100 * NS_PER_MS)

DEFINE_KEY(holding, Holding, root_sample)

GHashTable *chains_new_holdings(void)
{
    return g_hash_table_new_full(holding_hash, holding_equal, g_free, NULL);
}

void deadlock_free(Deadlock *deadlock)
{
    g_array_unref(deadlock->members);
    g_free(deadlock);
}

static ThreadState *holder_of(Profile *profile, const ThreadState *thread)
{
    if (thread->now.link != LINK_THREAD && thread->now.link != LINK_PROCESS)
        return NULL;
    uint32_t id = thread->now.holder;
    if (thread->now.link == LINK_PROCESS)
        id = ranks_representative(profile, catalog_thread(profile->catalog, id)->process);
    ThreadState *holder = fold_thread(profile->fold, id);
    return holder->now.sample ? holder : NULL;
}

/* Blocked for good, and seen so twice without running in between. */
static bool is_stuck(const Profile *profile, const ThreadState *thread, Link link)
{
    const Sample *sample = fold_sample(profile, thread);
    return thread->now.link == link && thread->changed_at < profile->fold->serial &&
           (thread->now.flags & CHANGE_TIED ||
            ((sample->wait_class == CLASS_LOCK || sample->wait_class == CLASS_JOIN) &&
             !(sample->flags & SAMPLE_TIMED)));
}

static bool has_member(const Deadlock *deadlock, uint32_t thread)
{
    FOR_EACH_VALUE (const Change, member, deadlock->members) {
        if (member->thread == thread)
            return true;
    }
    return false;
}

static bool is_about(const Profile *profile, const Deadlock *deadlock, const ThreadState *thread)
{
    if (deadlock->is_cycle)
        return has_member(deadlock, thread->now.thread);
    const Change *first = &g_array_index(deadlock->members, Change, 0);
    return catalog_thread(profile->catalog, first->thread)->process == thread->process &&
           catalog_sample(profile->catalog, first->sample)->object ==
               fold_sample(profile, thread)->object;
}

static void confirm_deadlock(Profile *profile, const ThreadState *thread, bool is_cycle)
{
    Deadlock *deadlock = NULL;
    for (guint i = 0; i < profile->deadlocks->len && !deadlock; i++) {
        Deadlock *each = profile->deadlocks->pdata[i];
        if (each->is_cycle == is_cycle && is_about(profile, each, thread))
            deadlock = each;
    }
    if (!deadlock) {
        deadlock = g_new0(Deadlock, 1);
        deadlock->members = g_array_new(false, false, sizeof(Change));
        deadlock->is_cycle = is_cycle;
        deadlock->first_ns = profile->fold->time_ns;
        g_ptr_array_add(profile->deadlocks, deadlock);
    }
    if (deadlock->last_ns != profile->fold->time_ns) {
        g_array_set_size(deadlock->members, 0);
        deadlock->is_alarmed = false;
    }
    if (!deadlock->serial || deadlock->serial + 1 < profile->fold->serial)
        deadlock->unbroken_ns = profile->fold->time_ns;
    deadlock->serial = profile->fold->serial;
    deadlock->last_ns = profile->fold->time_ns;
    const ThreadState *member = thread;
    do {
        g_array_append_val(deadlock->members, member->now);
        deadlock->is_alarmed |= member->now.flags & CHANGE_ALARMED;
        member = fold_thread(profile->fold, member->now.holder);
    } while (is_cycle && member != thread);
}

static void check_cycle(Profile *profile, const ThreadState *start)
{
    const ThreadState *member = start;
    const ThreadState *oldest = start;
    do {
        if (!is_stuck(profile, member, LINK_THREAD))
            return;
        member = fold_thread(profile->fold, member->now.holder);
        oldest = MIN(oldest, member);
    } while (member != start);
    confirm_deadlock(profile, oldest, true);
}

/* Sets `root` along the chain from `start`, visiting each thread once in a pause. A chain that
 * runs into a cycle has no end, and gets 0. */
static void find_root(Profile *profile, ThreadState *start)
{
    const uint32_t on_this_path = UINT32_MAX;
    ThreadState *thread = start;
    while (thread->visited_at != profile->fold->serial) {
        thread->visited_at = profile->fold->serial;
        ThreadState *holder = holder_of(profile, thread);
        thread->root = holder ? on_this_path : thread->now.thread;
        thread = holder ? holder : thread;
    }
    uint32_t root = thread->root;
    if (root == on_this_path) {
        check_cycle(profile, thread);
        root = 0;
    }
    for (thread = start; thread && thread->root == on_this_path;
         thread = holder_of(profile, thread))
        thread->root = root;
}

static void mark_holder(Profile *profile, const ThreadState *waiter, ThreadState *holder,
                        int64_t weight_ns)
{
    Cell *cell = fold_cell(profile, holder);
    if (fold_sample(profile, waiter)->wait_class != CLASS_LOCK ||
        holder->held_at == profile->fold->serial)
        return;
    holder->held_at = profile->fold->serial;
    cell->held_ns += weight_ns;
    fold_stretch(profile, profile->held_stretches, cell, &cell->latest_held);
}

static void charge_holder(Profile *profile, ThreadState *waiter, int64_t weight_ns)
{
    Holding wanted = {.cell = fold_cell(profile, waiter), .link = waiter->now.link};
    ThreadState *holder = holder_of(profile, waiter);
    fold_cell(profile, waiter)->linked_ns += holder || wanted.link == LINK_CHILDREN ? weight_ns : 0;
    fold_cell(profile, waiter)->unsure_ns += waiter->now.flags & CHANGE_SHARED ? weight_ns : 0;
    if (holder) {
        /* By process, since a pool's pairs of threads grow with the square of its size. */
        ProcessState *process = fold_process(profile->fold, holder->process);
        if (!process->first_holder)
            process->first_holder = holder->now.thread;
        wanted.holder = process->first_holder;
        wanted.holder_sample = holder->now.sample;
        mark_holder(profile, waiter, holder, weight_ns);
        if (waiter->root && waiter->root != holder->now.thread) {
            ThreadState *root = fold_thread(profile->fold, waiter->root);
            wanted.root_sample = root->now.sample;
            mark_holder(profile, waiter, root, weight_ns);
        }
    }
    if (!waiter->holding || !holding_equal(waiter->holding, &wanted))
        waiter->holding =
            key_find_row(profile->fold->holdings, profile->holdings, &wanted, sizeof wanted);
    waiter->holding->ns += weights_scale(profile->fold, waiter, weight_ns) *
                           thread_weight(catalog_thread(profile->catalog, waiter->now.thread));
    fold_stretch(profile, profile->holding_stretches, waiter->holding, &waiter->holding->latest);
}

static void review_deadlocks(Profile *profile)
{
    int64_t now_ns = profile->fold->time_ns;
    for (guint i = profile->deadlocks->len; i-- > 0;) {
        Deadlock *deadlock = profile->deadlocks->pdata[i];
        uint32_t first = g_array_index(deadlock->members, Change, 0).thread;
        if (catalog_process_of(profile->catalog, first)->run != profile->fold->run)
            continue;
        deadlock->is_reported = deadlock->last_ns == now_ns ||
                                deadlock->last_ns - deadlock->first_ns >= DEADLOCK_LASTING_NS;
        if (now_ns - deadlock->last_ns > DEADLOCK_GRACE_NS &&
            (!deadlock->is_reported || fold_thread(profile->fold, first)->now.sample))
            g_ptr_array_remove_index(profile->deadlocks, i);
    }
}

void chains_add_pause(Profile *profile, const Pause *pause)
{
    GHashTableIter waiters;
    void *id;
    g_hash_table_iter_init(&waiters, profile->fold->waiters);
    while (g_hash_table_iter_next(&waiters, &id, NULL)) {
        ThreadState *waiter = fold_thread(profile->fold, GPOINTER_TO_UINT(id));
        find_root(profile, waiter);
        charge_holder(profile, waiter, pause->weight_ns);
        if (is_stuck(profile, waiter, LINK_EXITED))
            confirm_deadlock(profile, waiter, false);
    }
    review_deadlocks(profile);
}
