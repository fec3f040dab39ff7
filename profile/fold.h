/* Private to profile/: what each thread is doing at the pause being folded. */
#pragma once

#include "profile/key.h"
#include "profile/totals.h"
#include "profile/weigher.h"

/* A thread's time that the counters decided, by batch. */
typedef struct {
    float ns[2][PROFILE_BATCHES]; /* waiting, and running */
    float raw_ns[PROFILE_BATCHES];
} WeighedBatches;

typedef struct {
    Change now;
    uint64_t changed_at; /* the serial of the pause that last changed `now` */
    uint32_t process;
    uint32_t live_index;

    /* The span that is not yet added to the totals. */
    Cell *cell; /* NULL until it is needed in this window */
    uint64_t since_pause;
    int64_t since_clock_ns;
    int64_t since_time_ns;
    int64_t episode_ns;
    bool woke;

    /* For weights.c. */
    Weight weight; /* of the span's first pause */
    uint64_t weighed_at;
    int64_t span_gain_ns;
    int64_t shift_ns; /* of its spans */
    int64_t gain_ns;  /* these two are what weights have added since the totals were last settled */
    int64_t budget_gain_ns;
    WeighedBatches *weighed; /* since then, or NULL */

    /* For chains.c and budget.c. */
    Holding *holding;
    uint64_t visited_at;
    uint32_t root;
    uint8_t rank;
} ThreadState;

typedef struct {
    uint64_t ranked_at;
    uint32_t main_thread;
    uint32_t first_holder;
    uint32_t representative; /* the thread that best tells what the process is doing */
    uint32_t ties;
    uint8_t rank;
} ProcessState;

struct Fold {
    Catalog *catalog;
    Weigher *weigher; /* NULL for raw shares */
    GHashTable *cells;
    GHashTable *holdings;
    GArray *threads;     /* of ThreadState, by id */
    GArray *processes;   /* of ProcessState, by id */
    GArray *live;        /* thread ids */
    GHashTable *waiters; /* the ids of those with a link */
    GArray *recipients;  /* of Recipient */
    uint32_t run;
    uint64_t serial;     /* of the pause being folded, in or out of the window */
    uint64_t changed_at; /* the last serial with a change */
    uint64_t ranked_at;
    uint64_t recipients_at;
    int64_t time_ns;

    uint64_t pauses_per_batch;
    int64_t batch_start_ns[PROFILE_BATCHES]; /* on the run's clock of counted time */
};

/* A thread that the elapsed time is being charged to. */
typedef struct {
    uint32_t thread;
    double share;
} Recipient;

static inline ThreadState *fold_thread(const Fold *fold, uint32_t id)
{
    return &g_array_index(fold->threads, ThreadState, id);
}

static inline ThreadState *fold_live_thread(const Fold *fold, guint index)
{
    return fold_thread(fold, g_array_index(fold->live, uint32_t, index));
}

static inline ProcessState *fold_process(const Fold *fold, uint32_t id)
{
    return &g_array_index(fold->processes, ProcessState, id);
}

static inline const Sample *fold_sample(const Profile *profile, const ThreadState *thread)
{
    return catalog_sample(profile->catalog, thread->now.sample);
}

/* The cell of a live thread's current sample. */
static inline Cell *fold_cell(Profile *profile, ThreadState *thread)
{
    if (!thread->cell)
        thread->cell = key_find_row(
            profile->fold->cells, profile->cells,
            &(Cell){.thread = thread->now.thread, .sample = thread->now.sample}, sizeof(Cell));
    return thread->cell;
}

/* Adds the pause being folded to a timeline's stretches. `latest` is the subject's own. */
static inline void fold_stretch(const Profile *profile, GArray *stretches, const void *subject,
                                guint *latest)
{
    if (!profile->options.timeline)
        return;
    uint32_t pause = profile->pauses->len - 1;
    Stretch *last = *latest ? &g_array_index(stretches, Stretch, *latest - 1) : NULL;
    if (last && last->first_pause + last->pause_count >= pause)
        last->pause_count = pause + 1 - last->first_pause;
    else
        *latest = g_array_append_vals(stretches, &(Stretch){subject, pause, 1}, 1)->len;
}

/* weights.c: applies the weight of a thread's change to the pause being folded. */
void weights_apply(Profile *profile, ThreadState *thread, Weight weight, int64_t pause_ns);
void weights_add_budget(Profile *profile, ThreadState *thread, int64_t ns);
int64_t weights_scale(const Fold *fold, const ThreadState *thread, int64_t ns);

/* Makes each thread's cells add up to its time again, where the window has cut a stratum. */
void weights_settle(Profile *profile);
void weights_forget(Fold *fold);

/* chains.c: charges the pause to each waiter's holder, and looks for deadlocks. */
GHashTable *chains_new_holdings(void);
void chains_add_pause(Profile *profile, const Pause *pause);
void deadlock_free(Deadlock *deadlock);

/* budget.c: splits the pause among the processes that wait for no other. */
void budget_add_pause(Profile *profile, const Pause *pause);
uint32_t budget_representative(Profile *profile, uint32_t process);
