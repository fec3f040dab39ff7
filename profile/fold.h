/* Private to profile/: what each thread is doing at the pause being folded. */
#pragma once

#include "profile/key.h"
#include "profile/totals.h"
#include "profile/trail.h"
#include "profile/weigher.h"

/* How well a thread explains its process; lower is better. */
typedef enum {
    RANK_WORKING,
    RANK_OWED,         /* waits for a reply, or for a lock with no known holder */
    RANK_AWAITED,      /* the main thread, or the one it joins, waits for time or input */
    RANK_PASSES,       /* waits for another sampled process */
    RANK_WAITING,      /* some other thread waits for time or input */
    RANK_AWAITED_SYNC, /* the main thread waits for a thread that we cannot name */
    RANK_PARKED,
    RANK_NONE,
} Rank;

/* Whose the path through a thread is, while it stays as it is. */
typedef enum {
    STANCE_NONE,    /* it is not alive */
    STANCE_OWN,     /* it waits for nobody that is sampled */
    STANCE_ASKS,    /* its own up to the wait, and from then on its holder's: a request, a lock */
    STANCE_FOLLOWS, /* its holder's from the start: a join, a pipe */
    STANCE_HIDDEN,  /* its process's, since it is not known who will end the wait */
} Stance;

/* How busy a thread has lately been. */
typedef struct {
    double busy;
    int64_t busy_until_ns;
    int64_t born_ns;
    uint32_t wakes;
    uint32_t nap;    /* its latest sample of class sleep */
    uint32_t naps;   /* how often it has gone back to that */
    bool has_waited; /* for another thread */
} Pace;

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
    int64_t shift_ns;        /* of its spans */
    int64_t gain_ns;         /* what weights have added since the totals were last settled */
    WeighedBatches *weighed; /* since then, or NULL */

    /* For chains.c and ranks.c. */
    Holding *holding;
    uint64_t visited_at;
    uint32_t root;
    uint8_t rank;
    bool is_awaited;
    uint64_t held_at; /* the latest serial at which another waited for its lock */

    /* For path.c and pace.c. */
    uint8_t stance;
    uint64_t waits_since;
    Trail *trail; /* while its stance is own, or asks */
    Pace pace;
} ThreadState;

typedef struct {
    uint64_t ranked_at;
    uint32_t main_thread;
    uint32_t first_holder;
    uint32_t representative; /* the thread that best tells what the process is doing */
    uint32_t awaited;        /* its main thread, or the one that this joins */
    uint32_t threads;        /* that are alive */
    uint8_t rank;

    /* For path.c and pace.c. */
    bool is_listed;       /* among the live processes */
    bool is_heir;         /* by exec, of another's path */
    bool is_explained;    /* by a child that ended at this pause */
    bool has_sure_lead;   /* which is its main thread, or the one that this joins */
    uint32_t lead;        /* the thread that sets its pace */
    uint32_t waiter;      /* a process that has waited for it to end */
    uint32_t unexplained; /* pauses of late in which it waited for nobody known */
    uint64_t born_at;
    double lead_score; /* 0 if no thread is busy */
    double working;    /* the share of its recent time in which some thread was */
    Trail *trail;
} ProcessState;

struct Fold {
    Catalog *catalog;
    Weigher *weigher; /* NULL for raw shares */
    GHashTable *cells;
    GHashTable *holdings;
    GArray *threads;        /* of ThreadState, by id */
    GArray *processes;      /* of ProcessState, by id */
    GArray *live;           /* thread ids */
    GHashTable *waiters;    /* the ids of those with a link */
    GArray *awaited;        /* the ids of those that a launched command waits on */
    GArray *live_processes; /* of a launch: their ids */
    GHashTable *by_pid;     /* and the same by pid */
    GArray *paths;          /* of Trail *: the critical ones of earlier runs */
    uint32_t root;          /* the launched process */
    uint32_t run;
    uint64_t serial;     /* of the pause being folded, in or out of the window */
    uint64_t changed_at; /* the last serial with a change */
    uint64_t ranked_at;
    uint64_t awaited_at;
    int64_t time_ns;

    uint64_t pauses_per_batch;
    int64_t batch_start_ns[PROFILE_BATCHES]; /* on the run's clock of counted time */
};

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
int64_t weights_scale(const Fold *fold, const ThreadState *thread, int64_t ns);

/* Makes each thread's cells add up to its time again, where the window has cut a stratum. */
void weights_settle(Profile *profile);

/* Shares each thread's budget among its cells as the weights have shared its time. */
void weights_adjust_budget(Profile *profile);
void weights_forget(Fold *fold);

/* chains.c: charges the pause to each waiter's holder, and looks for deadlocks. */
GHashTable *chains_new_holdings(void);
void chains_add_pause(Profile *profile, const Pause *pause);
void deadlock_free(Deadlock *deadlock);

/* ranks.c */
uint32_t ranks_representative(Profile *profile, uint32_t process);
ThreadState *ranks_awaited_thread(const Fold *fold, uint32_t process);
void ranks_mark_awaited(Profile *profile, const Pause *pause);

/* pace.c */
void pace_note_change(Profile *profile, ThreadState *thread);
bool pace_is_polling(const Profile *profile, const ThreadState *thread);
void pace_choose_leads(Profile *profile, int64_t pause_ns);

/* path.c: for a launch's pause, these three in order. The changes are made after the first. */
void path_end_waits(Profile *profile, const Pause *pause);
void path_apply_changes(Profile *profile, const Pause *pause);
void path_add_pause(Profile *profile, const Pause *pause);

/* Sets each cell's budget_ns, and path_stretches. */
void path_settle(Profile *profile);
void path_end_run(Profile *profile);
void path_forget(Fold *fold);
