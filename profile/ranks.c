/* Ranks the threads of each process by how well they explain why it has not finished, and marks
 * those that a launched command may be waiting on, so that they are not taken for idle. */
#include "profile/fold.h"

/* Bounds the walk along joins, which may form a cycle. */
enum {
    MAX_JOIN_CHAIN = 64
};

static bool waits_for_sibling(const Fold *fold, const ThreadState *thread)
{
    return thread->now.link == LINK_THREAD &&
           fold_thread(fold, thread->now.holder)->process == thread->process;
}

ThreadState *ranks_awaited_thread(const Fold *fold, uint32_t process)
{
    ThreadState *thread = fold_thread(fold, fold_process(fold, process)->main_thread);
    for (int step = 0; step < MAX_JOIN_CHAIN && waits_for_sibling(fold, thread); step++)
        thread = fold_thread(fold, thread->now.holder);
    return thread;
}

static Rank rank_thread(const Profile *profile, const ThreadState *thread, bool awaited)
{
    const Sample *sample = fold_sample(profile, thread);
    Link link = thread->now.link;
    if (sample_is_working(sample))
        return RANK_WORKING;
    if (waits_for_sibling(profile->fold, thread))
        return awaited ? RANK_AWAITED_SYNC : RANK_NONE;
    if (link == LINK_THREAD || link == LINK_PROCESS || link == LINK_CHILDREN)
        return RANK_PASSES;
    if (sample->flags & SAMPLE_IDLE_RULE)
        return sample->wait_class == CLASS_IO ? RANK_PARKED : RANK_NONE;
    if (sample->wait_class == CLASS_LOCK || sample->flags & SAMPLE_ACTIVE_RULE ||
        (sample->wait_class == CLASS_IO && !(sample->flags & SAMPLE_AWAITS_INPUT)))
        return RANK_OWED;
    if (sample->wait_class != CLASS_SYNC)
        return awaited ? RANK_AWAITED : RANK_WAITING;
    if (!awaited)
        return RANK_PARKED;
    return sample->flags & SAMPLE_TIMED ? RANK_AWAITED : RANK_AWAITED_SYNC;
}

static void rank_processes(Profile *profile)
{
    Fold *fold = profile->fold;
    if (fold->ranked_at >= fold->changed_at)
        return;
    uint64_t before = fold->ranked_at;
    fold->ranked_at = fold->serial;
    for (guint i = 0; i < fold->live->len; i++) {
        ThreadState *thread = fold_live_thread(fold, i);
        ProcessState *process = fold_process(fold, thread->process);
        if (process->ranked_at != fold->serial)
            process->awaited = ranks_awaited_thread(fold, thread->process)->now.thread;
        bool is_awaited = process->awaited == thread->now.thread;
        if (thread->changed_at >= before || is_awaited != thread->is_awaited)
            thread->rank = rank_thread(profile, thread, is_awaited);
        thread->is_awaited = is_awaited;
        if (process->ranked_at != fold->serial || thread->rank < process->rank) {
            process->ranked_at = fold->serial;
            process->rank = thread->rank;
            process->representative = thread->now.thread;
        }
    }
}

uint32_t ranks_representative(Profile *profile, uint32_t process)
{
    rank_processes(profile);
    return fold_process(profile->fold, process)->representative;
}

static bool waits_for_work(const Profile *profile, const ProcessState *process)
{
    const ThreadState *thread = fold_thread(profile->fold, process->representative);
    const Sample *sample = fold_sample(profile, thread);
    return sample->wait_class == CLASS_SYNC ||
           sample->flags & (SAMPLE_AWAITS_INPUT | SAMPLE_IDLE_RULE);
}

static bool is_any_busy(const Fold *fold)
{
    for (guint i = 0; i < fold->live->len; i++) {
        if (fold_live_thread(fold, i)->rank <= RANK_OWED)
            return true;
    }
    return false;
}

/* While some process has work in hand, those that only wait to be given some are not awaited. */
static void choose_awaited(Profile *profile)
{
    Fold *fold = profile->fold;
    rank_processes(profile);
    fold->awaited_at = fold->serial;
    g_array_set_size(fold->awaited, 0);
    bool any_busy = is_any_busy(fold);
    for (guint i = 0; i < fold->live->len; i++) {
        const ThreadState *thread = fold_live_thread(fold, i);
        if (thread->rank > RANK_AWAITED_SYNC || thread->rank == RANK_PASSES)
            continue;
        const ProcessState *process = fold_process(fold, thread->process);
        if (thread->rank == process->rank &&
            !(any_busy && thread->rank > RANK_OWED && waits_for_work(profile, process)))
            g_array_append_val(fold->awaited, thread->now.thread);
    }
}

void ranks_mark_awaited(Profile *profile, const Pause *pause)
{
    Fold *fold = profile->fold;
    if (fold->awaited_at < fold->changed_at)
        choose_awaited(profile);
    FOR_EACH_VALUE (const uint32_t, id, fold->awaited) {
        Cell *cell = fold_cell(profile, fold_thread(fold, *id));
        cell->awaited_ns += pause->weight_ns;
        fold_stretch(profile, profile->awaited_stretches, cell, &cell->latest_awaited);
    }
}
