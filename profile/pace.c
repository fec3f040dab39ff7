/* Judges which thread sets a process's pace, where no edge says who waits for whom.
 *
 * A condition variable does not tell who will signal it. But among threads that wait for each
 * other, the one that hardly waits is what the rest are waiting for. */
#include "profile/fold.h"

#include <math.h>

/* Long enough to span several of a pipeline's items, and short enough to follow its phases. */
#define MEMORY_NS (200.0 * NS_PER_MS)

/* A thread this busy waits for nobody. */
#define UNHINDERED 0.85

/* A loop of sleeps may be a stage, or a timer. A timer wakes seldom, and waits for no thread. */
#define LEAST_STAGE_WAKES_PER_SECOND 5
#define WEIGHT_OF_STAGE 0.95
#define WEIGHT_OF_LOOP 0.7

static double decay(int64_t ns)
{
    return exp((double)-ns / MEMORY_NS);
}

static bool is_busy(const Profile *profile, const ThreadState *thread)
{
    const Sample *sample = fold_sample(profile, thread);
    if (sample->wait_class == CLASS_SLEEP)
        return sample->kind != KIND_SIGNAL && !(sample->flags & SAMPLE_IDLE_RULE);
    return thread->rank <= RANK_OWED && sample->wait_class != CLASS_LOCK &&
           sample->wait_class != CLASS_SYNC && sample->kind != KIND_SPIN;
}

void pace_note_change(Profile *profile, ThreadState *thread)
{
    Pace *pace = &thread->pace;
    const Sample *sample = fold_sample(profile, thread);
    pace->wakes += thread->now.ran;
    pace->has_waited |= sample->wait_class == CLASS_SYNC || sample->wait_class == CLASS_LOCK;
    if (sample->wait_class != CLASS_SLEEP)
        return;
    pace->naps = pace->nap == thread->now.sample ? pace->naps + thread->now.ran : 0;
    pace->nap = thread->now.sample;
}

bool pace_is_polling(const Profile *profile, const ThreadState *thread)
{
    enum {
        LEAST_NAPS = 2
    };
    return fold_sample(profile, thread)->wait_class == CLASS_SLEEP &&
           thread->pace.naps >= LEAST_NAPS;
}

/* The share of its recent time in which a thread that is busy now was so. */
static double update_load(const Fold *fold, Pace *pace, int64_t pause_ns, double kept)
{
    int64_t start_ns = fold->time_ns - pause_ns;
    double faded = pace->busy_until_ns == start_ns ? 1 : decay(start_ns - pace->busy_until_ns);
    pace->busy = pace->busy * faded * kept + 1 - kept;
    pace->busy_until_ns = fold->time_ns;
    int64_t age_ns = MAX(fold->time_ns - pace->born_ns, pause_ns);
    return age_ns > 8 * MEMORY_NS ? pace->busy : pace->busy / (1 - decay(age_ns));
}

static double weigh_sleeper(const Fold *fold, const ThreadState *thread, bool is_awaited)
{
    const ProcessState *process = fold_process(fold, thread->process);
    bool is_main = process->main_thread == thread->now.thread;
    double age = (double)(fold->time_ns - thread->pace.born_ns) / NS_PER_SECOND;
    if (is_awaited && !is_main)
        return WEIGHT_OF_STAGE;
    if (thread->pace.wakes < 2 + LEAST_STAGE_WAKES_PER_SECOND * age)
        return 0;
    if (thread->pace.has_waited)
        return WEIGHT_OF_STAGE;
    /* While some thread always works, the others' waits need no sleeper to explain them. */
    return process->working > UNHINDERED ? 0 : WEIGHT_OF_LOOP - is_main / 100.0;
}

static double score_thread(const Profile *profile, ThreadState *thread, int64_t pause_ns,
                           double kept)
{
    enum {
        HOLDS_LOCK = 2,
        IS_AWAITED
    };
    const Fold *fold = profile->fold;
    double load = update_load(fold, &thread->pace, pause_ns, kept);
    bool is_awaited = ranks_awaited_thread(fold, thread->process) == thread;
    if (thread->held_at == fold->serial)
        return HOLDS_LOCK;
    if (is_awaited && load > UNHINDERED && !pace_is_polling(profile, thread))
        return IS_AWAITED;
    return fold_sample(profile, thread)->wait_class == CLASS_SLEEP
               ? load * weigh_sleeper(fold, thread, is_awaited)
               : load;
}

void pace_choose_leads(Profile *profile, int64_t pause_ns)
{
    Fold *fold = profile->fold;
    double kept = decay(pause_ns);
    for (guint i = 0; i < fold->live_processes->len; i++) {
        uint32_t id = g_array_index(fold->live_processes, uint32_t, i);
        ProcessState *process = fold_process(fold, id);
        process->lead = ranks_representative(profile, id);
        process->lead_score = 0;
        process->working = kept * process->working + (1 - kept) * (process->rank == RANK_WORKING);
    }
    for (guint i = 0; i < fold->live->len; i++) {
        ThreadState *thread = fold_live_thread(fold, i);
        if (thread->rank > RANK_WAITING || !is_busy(profile, thread))
            continue;
        ProcessState *process = fold_process(fold, thread->process);
        double score = score_thread(profile, thread, pause_ns, kept);
        if (score > process->lead_score) {
            process->lead = thread->now.thread;
            process->lead_score = score;
        }
    }
}
