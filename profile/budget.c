/* Decides which threads a launch's elapsed time belongs to.
 *
 * Each instant is split evenly among the processes that wait for no other sampled one, and within
 * a process among the threads that best explain why it has not finished. While some process has
 * work in hand, those that only wait to be given some get nothing. */
#include "profile/fold.h"

/* How well a thread explains its process; lower is better. */
typedef enum {
    RANK_WORKING,
    RANK_OWED,         /* waits for a reply, or for a lock with no known holder */
    RANK_AWAITED,      /* the main thread, or the one it joins, waits for time or input */
    RANK_PASSES,       /* waits for another sampled process, which takes the time */
    RANK_WAITING,      /* some other thread waits for time or input */
    RANK_AWAITED_SYNC, /* the main thread waits for a thread that we cannot name */
    RANK_PARKED,
    RANK_NONE,
} Rank;

/* Bounds the walk along joins, which may form a cycle. */
enum {
    MAX_JOIN_CHAIN = 64
};

static bool waits_for_sibling(const Fold *fold, const ThreadState *thread)
{
    return thread->now.link == LINK_THREAD &&
           fold_thread(fold, thread->now.holder)->process == thread->process;
}

static ThreadState *awaited_thread(const Fold *fold, uint32_t process)
{
    ThreadState *thread = fold_thread(fold, fold_process(fold, process)->main_thread);
    for (int step = 0; step < MAX_JOIN_CHAIN && waits_for_sibling(fold, thread); step++)
        thread = fold_thread(fold, thread->now.holder);
    return thread;
}

static Rank rank_thread(const Profile *profile, const ThreadState *thread)
{
    const Sample *sample = fold_sample(profile, thread);
    bool awaited = awaited_thread(profile->fold, thread->process) == thread;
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
    fold->ranked_at = fold->serial;
    for (guint i = 0; i < fold->live->len; i++) {
        ThreadState *thread = fold_live_thread(fold, i);
        ProcessState *process = fold_process(fold, thread->process);
        thread->rank = rank_thread(profile, thread);
        if (process->ranked_at != fold->serial || thread->rank < process->rank) {
            process->ranked_at = fold->serial;
            process->rank = thread->rank;
            process->representative = thread->now.thread;
            process->ties = 0;
        }
        process->ties += thread->rank == process->rank;
    }
}

uint32_t budget_representative(Profile *profile, uint32_t process)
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

static double collect_recipients(const Profile *profile, bool passing)
{
    Fold *fold = profile->fold;
    bool any_busy = is_any_busy(fold);
    double processes = 0;
    for (guint i = 0; i < fold->live->len; i++) {
        const ThreadState *thread = fold_live_thread(fold, i);
        const ProcessState *process = fold_process(fold, thread->process);
        if (any_busy && process->rank > RANK_OWED && waits_for_work(profile, process))
            continue;
        if (thread->rank == process->rank && (process->rank == RANK_PASSES) == passing) {
            Recipient recipient = {thread->now.thread, 1.0 / process->ties};
            g_array_append_val(fold->recipients, recipient);
            processes += recipient.share;
        }
    }
    return processes;
}

static void choose_recipients(Profile *profile)
{
    Fold *fold = profile->fold;
    rank_processes(profile);
    fold->recipients_at = fold->serial;
    g_array_set_size(fold->recipients, 0);
    double processes = collect_recipients(profile, false);
    /* All may wait for each other, as one wakes the next. The time must still go somewhere. */
    if (fold->recipients->len == 0)
        processes = collect_recipients(profile, true);
    FOR_EACH_VALUE (Recipient, recipient, fold->recipients)
        recipient->share /= processes;
}

void budget_add_pause(Profile *profile, const Pause *pause)
{
    Fold *fold = profile->fold;
    if (fold->recipients_at < fold->changed_at)
        choose_recipients(profile);
    int64_t left_ns = pause->weight_ns;
    for (guint i = 0; i < fold->recipients->len; i++) {
        const Recipient *recipient = &g_array_index(fold->recipients, Recipient, i);
        ThreadState *thread = fold_thread(fold, recipient->thread);
        bool last = i + 1 == fold->recipients->len;
        int64_t ns = last ? left_ns : (int64_t)(recipient->share * (double)pause->weight_ns);
        left_ns -= ns;
        Cell *cell = fold_cell(profile, thread);
        weights_add_budget(profile, thread, ns);
        if (thread->rank > RANK_AWAITED_SYNC)
            continue;
        cell->awaited_ns += pause->weight_ns;
        fold_stretch(profile, profile->awaited_stretches, cell, &cell->latest_awaited);
    }
}
