#include "sampler/capture/brief_work.h"

#include "profile/catalog.h"
#include "sampler/capture/news.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/perf.h"

#include <errno.h>

/* The counters of a running thread lag by up to a scheduler tick. */
#define TICK_NS (4 * NS_PER_MS)

/* Neither a surplus nor a shortfall is carried for longer, or it would show in another phase. */
#define MEMORY_NS (200 * NS_PER_MS)

/* Reading the clock takes about 0.3 us for each thread. */
#define REST_PER_THREAD_NS (40 * NS_PER_US)

#define SPELL_EVERY_NS (100 * NS_PER_MS)
#define SPELL_STANDS_NS (500 * NS_PER_MS)

enum {
    WEIGHED_PAUSES = 10, /* from this age on, a thread's own counters decide its running time */
    MAX_STAND_INS = 64,  /* of each kind */
};

/* How much of its process's clock a thread's samples account for. */
typedef struct {
    uint64_t first_serial;
    bool is_old;     /* than sampling, so it is not among the brief however soon it ends */
    int64_t base_ns; /* its CPU time before sampling */
    int64_t sampled_ns;
    int64_t credit_ns;
} Share;

typedef struct {
    int64_t counter_ns; /* at the last reading */
    int64_t owed_ns;
    int64_t forgotten_ns; /* surplus credit that is no longer in `owed_ns` */
    uint32_t ids[MAX_STAND_INS];
    int running;
} Debt;

enum {
    THREADS,
    CHILDREN,
    DEBT_COUNT
};

typedef struct {
    uint32_t process; /* the id that the stand-ins belong to */
    Debt debts[DEBT_COUNT];
    int64_t unread_credit_ns; /* since the clock was last read */
    int64_t unreaped_ns;      /* of children that have ended, and were accounted for */
    int64_t accounted_ns;     /* of all that its parent will count */
    int64_t lag_ns;           /* by which the clock may be ahead of the threads' counters */
    int64_t next_reading_ns;
    bool has_begun;
    StackHints *hints;
    GPtrArray *stacks; /* of Snapshot, from perf's latest spell */
    double seen_share; /* of brief threads' time, by perf */
    int64_t stale_ns;
    int64_t next_spell_ns;
} Books;

static void books_clear(Books *books)
{
    g_clear_pointer(&books->stacks, g_ptr_array_unref);
    g_clear_pointer(&books->hints, g_atomic_rc_box_release);
}

DEFINE_STATE(Share, share_of, Thread, for_life, NULL)
DEFINE_STATE(Books, books_of, Process, for_life, books_clear)

static bool is_older_than_sampling(const Target *target, int64_t started_ns)
{
    return target->after_gap || target_predates(target, started_ns);
}

static void credit_thread(const Target *target, Thread *thread)
{
    Share *share = share_of(thread);
    if (!share->first_serial) {
        share->first_serial = target->serial;
        share->is_old = is_older_than_sampling(target, thread->stat.started_ns);
        share->base_ns = share->is_old ? thread->counters.cpu_ns : 0;
    }
    bool is_young = !share->is_old && target->serial - share->first_serial < WEIGHED_PAUSES;
    /* The wait for a first turn is running time, but the clock does not have it. */
    bool is_on_cpu = thread->was_running && thread->counters.arrivals;
    share->sampled_ns += is_young && is_on_cpu && !thread->gone ? target->weight_ns : 0;
    int64_t credit_ns = thread->counters.cpu_ns - share->base_ns;
    int64_t last_ns = share->is_old ? target->weight_ns + TICK_NS : target->weight_ns / 2;
    if (thread->gone)
        credit_ns = is_young ? share->sampled_ns : credit_ns + thread->was_running * last_ns;
    else if (is_young)
        credit_ns = MAX(credit_ns, share->sampled_ns);
    Books *books = books_of(thread->process);
    /* Samples of a queued thread overstate its CPU time. What is forgotten is not taken back. */
    int64_t *forgotten_ns = &books->debts[THREADS].forgotten_ns;
    int64_t forgiven_ns = CLAMP(share->credit_ns - credit_ns, 0, *forgotten_ns);
    *forgotten_ns -= forgiven_ns;
    books->unread_credit_ns += credit_ns - share->credit_ns + forgiven_ns;
    books->accounted_ns += credit_ns - share->credit_ns;
    share->credit_ns = credit_ns;
}

static void credit_lost_threads(const Target *target, const Process *process)
{
    FOR_EACH (Thread, thread, process->threads) {
        if (thread->gone)
            credit_thread(target, thread);
    }
}

static void read_counters(const Target *target, const Process *process, Books *books)
{
    int64_t rest_ns = REST_PER_THREAD_NS * process->threads->len;
    int64_t now_ns[DEBT_COUNT] = {clock_read(process->clock), books->debts[CHILDREN].counter_ns};
    books->next_reading_ns = target->now_ns + rest_ns;
    if (now_ns[THREADS] < 0)
        return;
    FOR_EACH (const Thread, thread, process->recent)
        now_ns[CHILDREN] =
            MAX(now_ns[CHILDREN], target->options.children ? thread->stat.children_ns : 0);
    bool is_unsampled =
        books->has_begun ? target->after_gap : is_older_than_sampling(target, process->started_ns);
    int64_t reaped_ns =
        MIN(books->unreaped_ns, now_ns[CHILDREN] - books->debts[CHILDREN].counter_ns);
    int64_t credits_ns[DEBT_COUNT] = {books->unread_credit_ns, reaped_ns};
    books->accounted_ns += reaped_ns;
    books->unreaped_ns -= reaped_ns;
    books->unread_credit_ns = 0;
    books->has_begun = true;
    for (int kind = 0; kind < DEBT_COUNT; kind++) {
        Debt *debt = &books->debts[kind];
        int64_t gained_ns = now_ns[kind] - debt->counter_ns - credits_ns[kind];
        int64_t most_ns = MAX(MEMORY_NS, 4 * MAX(target->weight_ns, rest_ns));
        debt->counter_ns = now_ns[kind];
        books->accounted_ns += is_unsampled ? gained_ns : 0;
        int64_t owed_ns = debt->owed_ns + (is_unsampled ? 0 : gained_ns);
        debt->owed_ns = CLAMP(owed_ns, -most_ns, (debt->running + 1) * most_ns);
        debt->forgotten_ns += MAX(debt->owed_ns - owed_ns, 0);
    }
}

static void run_spell(Target *target, const Process *process, Books *books)
{
    g_autoptr(GArray) creators = g_array_new(false, false, sizeof(int));
    FOR_EACH (const Thread, thread, process->recent) {
        if (!thread->gone && thread->wakes > 1)
            g_array_append_val(creators, thread->task.tid);
    }
    int64_t began_ns = clock_now();
    g_autoptr(Snapshot) model =
        snapshot_new(process_task(process), process->mappings, books->hints, 'R');
    double seen_share;
    g_autoptr(GPtrArray) stacks = perf_sample_new_threads(creators, model, &seen_share);
    books->next_spell_ns =
        !stacks && errno != ESRCH
            ? INT64_MAX
            : MAX(began_ns + SPELL_EVERY_NS, clock_ration_to(began_ns, USUAL_RATION / 2));
    /* A spell can fall in a gap of the work. The last one is then the best, for a while. */
    if (stacks && stacks->len) {
        g_clear_pointer(&books->stacks, g_ptr_array_unref);
        books->stacks = g_steal_pointer(&stacks);
        books->seen_share = seen_share;
        books->stale_ns = began_ns + SPELL_STANDS_NS;
    }
    target->waited_ns += clock_now() - began_ns;
}

static Snapshot *take_snapshot(Target *target, const Process *process, Books *books, int kind)
{
    books->hints = books->hints ?: g_atomic_rc_box_new0(StackHints);
    if (kind == THREADS && process->mappings && target->now_ns >= books->next_spell_ns)
        run_spell(target, process, books);
    if (kind == THREADS && books->stacks && target->now_ns < books->stale_ns &&
        g_random_double() < books->seen_share)
        return perf_copy_sample(
            books->stacks->pdata[g_random_int_range(0, (int)books->stacks->len)]);
    Snapshot *snapshot = snapshot_new(process_task(process), NULL, books->hints, 'R');
    snapshot->absence = STACK_NOT_STOPPED;
    snapshot->stand_in = kind == THREADS ? KIND_BRIEF_THREADS : KIND_BRIEF_CHILDREN;
    return snapshot;
}

static void set_running(Target *target, const Process *process, int kind, int count)
{
    Books *books = books_of(process);
    Debt *debt = &books->debts[kind];
    for (int i = 0; i < MAX(count, debt->running); i++) {
        if (!debt->ids[i])
            debt->ids[i] = news_add_stand_in(target, process,
                                             kind == THREADS ? "brief threads" : "brief children",
                                             FIRST_STAND_IN_TID + kind * MAX_STAND_INS + i, 0);
        batch_observe(target->batch,
                      &(Observation){debt->ids[i], .gone = i >= count, .ran = i < count,
                                     .snapshot = i < count
                                                     ? take_snapshot(target, process, books, kind)
                                                     : NULL});
    }
    debt->running = count;
    debt->owed_ns -= count * target->weight_ns;
    books->accounted_ns += count * target->weight_ns;
}

static void dismiss_stand_ins(Target *target, const Process *process)
{
    for (int kind = 0; kind < DEBT_COUNT; kind++) {
        set_running(target, process, kind, 0);
        memset(books_of(process)->debts[kind].ids, 0, sizeof books_of(process)->debts[kind].ids);
    }
    g_clear_pointer(&books_of(process)->stacks, g_ptr_array_unref);
}

/* Counters rise in steps, so a further stand-in runs only once the others have fallen behind. */
static int count_due(const Target *target, int64_t owed_ns)
{
    if (owed_ns < target->weight_ns)
        return 0;
    int64_t behind_ns = 2 * target->weight_ns + MEMORY_NS / 10;
    return (int)MIN(1 + (owed_ns - target->weight_ns) / behind_ns, MAX_STAND_INS);
}

void brief_work_update(Target *target, Process *process)
{
    Books *books = books_of(process);
    if (books->process != process->id)
        dismiss_stand_ins(target, process);
    books->process = process->id;
    if (!process->clock || !process->id)
        return;
    int running = 0;
    FOR_EACH (Thread, thread, process->touched) {
        if (!thread->gone)
            credit_thread(target, thread);
        running += thread->was_running;
    }
    if (process->lost_thread)
        credit_lost_threads(target, process);
    if (target->after_gap || !books->has_begun ||
        ((process->touched->len || process->lost_thread) &&
         target->now_ns >= books->next_reading_ns)) {
        read_counters(target, process, books);
        /* Threads have run on since their counters were read, at the start of the pause. */
        books->lag_ns = running * (TICK_NS + clock_now() - target->now_ns);
    }
    for (int kind = 0; kind < DEBT_COUNT; kind++)
        set_running(target, process, kind,
                    count_due(target, books->debts[kind].owed_ns - TICK_NS - books->lag_ns));
}

void brief_work_end_process(Target *target, Process *process)
{
    dismiss_stand_ins(target, process);
    credit_lost_threads(target, process);
    Process *parent = target_find_process(target, process->parent);
    const Books *books = books_of(process);
    if (parent)
        books_of(parent)->unreaped_ns += books->accounted_ns + books->unreaped_ns;
}
