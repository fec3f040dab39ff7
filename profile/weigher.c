#include "profile/weigher.h"

#include "profile/strata.h"

#include <math.h>

/* Strata of 100 ms erred by up to 7 points. One with fewer pauses than this joins its neighbour. */
enum {
    LEAST_PAUSES = 50
};

/* A thread's counters miss the time after its last pause, which is much of a short life. */
enum {
    LEAST_LIFE_PAUSES = 10
};

typedef struct {
    uint32_t sample;
    bool is_running;
    double lag_ns;    /* in the queue for a CPU at the last stratum's end, and not yet counted */
    uint64_t stratum; /* the rest is of this one */
    Stratum sums;
    const Change *latest; /* NULL if its sample is from an earlier stratum */
    guint latest_pause;
    guint latest_place;
    double observed_ns;
    double uncounted_ns; /* of that, what the counters do not cover */
    double certain_ns;   /* running */
    int64_t cpu_ns;
    int64_t queued_ns;
    bool is_corrected;
    Correction correction;
} Account;

struct Weigher {
    const Catalog *catalog;
    WeighedFunc on_pause;
    void *data;
    GPtrArray *pauses;
    guint closed; /* pauses of a stratum that waits for the next to be long enough; or 0 */
    bool follows_gap;
    int64_t time_ns;
    GArray *accounts; /* by thread */

    /* Of the stratum being weighed. */
    uint64_t stratum;
    GPtrArray *active; /* of Account */
    double *clock_ns;  /* before each pause */
    uint8_t *parts;    /* of each change; PART_COUNT where it is certain */
};

Weigher *weigher_new(const Catalog *catalog, WeighedFunc on_pause, void *data)
{
    Weigher *weigher = g_new(Weigher, 1);
    *weigher = (Weigher){catalog,
                         on_pause,
                         data,
                         g_ptr_array_new_with_free_func(pause_free),
                         .accounts = g_array_new(false, true, sizeof(Account)),
                         .active = g_ptr_array_new()};
    return weigher;
}

void weigher_free(Weigher *weigher)
{
    g_ptr_array_unref(weigher->pauses);
    g_ptr_array_unref(weigher->active);
    g_array_unref(weigher->accounts);
    g_free(weigher);
}

static Account *open_account(Weigher *weigher, uint32_t thread)
{
    Account *account = &g_array_index(weigher->accounts, Account, thread);
    if (account->stratum != weigher->stratum) {
        *account = (Account){account->sample, account->is_running, account->lag_ns,
                             .stratum = weigher->stratum};
        g_ptr_array_add(weigher->active, account);
    }
    return account;
}

static Part part_of(const Weigher *weigher, const Change *change, bool has_lasted)
{
    const Sample *sample = catalog_sample(weigher->catalog, change->sample);
    if (sample->wait_class != CLASS_RUNNING)
        return has_lasted ? PART_LONG_WAIT : PART_SHORT_WAIT;
    if (has_lasted)
        return PART_COUNT;
    return (change->is_near ? PART_NEAR_CODE : PART_FAR_CODE) +
           !!(sample->flags & SAMPLE_FROM_CALL);
}

/* Gives for how long the thread was certainly queued. */
static double end_stay(Weigher *weigher, Account *account, guint end_pause)
{
    const double *clock_ns = weigher->clock_ns + account->latest_pause;
    guint pauses = end_pause - account->latest_pause;
    if (!account->sample || !pauses)
        return 0;
    double certain_ns = clock_ns[pauses] - clock_ns[0];
    account->observed_ns += certain_ns;
    Part part = account->latest ? part_of(weigher, account->latest, pauses > 1) : PART_COUNT;
    if (part != PART_COUNT) {
        double first_ns = clock_ns[1] - clock_ns[0];
        weigher->parts[account->latest_place] = part;
        account->sums.sampled[part] += first_ns;
        account->sums.near_waits += account->latest->is_near && !account->is_running ? first_ns : 0;
        certain_ns -= first_ns;
    }
    account->certain_ns += account->is_running ? certain_ns : 0;
    return account->is_running ? certain_ns : 0;
}

static void enter_pause(Weigher *weigher, guint index, guint place)
{
    const Pause *pause = weigher->pauses->pdata[index];
    for (uint32_t i = 0; i < pause->change_count; i++) {
        const Change *change = &pause->changes[i];
        Account *account = open_account(weigher, change->thread);
        if (!change->ran && change->sample == account->sample)
            continue;
        end_stay(weigher, account, index);
        /* Its first sample stands for half an interval before it, and its last for half after. */
        if (!change->sample != !account->sample && (index || !weigher->follows_gap))
            account->uncounted_ns += (double)pause->weight_ns / 2;
        account->sample = change->sample;
        account->is_running =
            catalog_sample(weigher->catalog, change->sample)->wait_class == CLASS_RUNNING;
        account->latest = change;
        account->latest_pause = index;
        account->latest_place = place + i;
    }
    for (uint32_t i = 0; i < pause->usage_count; i++) {
        Account *account = open_account(weigher, pause->usages[i].thread);
        account->cpu_ns += pause->usages[i].cpu_ns;
        account->queued_ns += pause->usages[i].queued_ns;
    }
}

/* False if its counters are absent, or cover some other time. */
static bool close_account(Weigher *weigher, Account *account, guint count)
{
    double lag_ns = end_stay(weigher, account, count);
    double pause_ns = weigher->clock_ns[count] / count;
    double counted_ns = (double)(account->cpu_ns + account->queued_ns) + lag_ns - account->lag_ns;
    double covered_ns = account->observed_ns - account->uncounted_ns -
                        (weigher->follows_gap ? weigher->clock_ns[1] : 0);
    account->lag_ns = lag_ns;
    if (!account->cpu_ns || covered_ns < LEAST_LIFE_PAUSES * pause_ns * 0.8 ||
        counted_ns > 1.5 * covered_ns)
        return false;
    account->sums.pause = pause_ns;
    account->sums.runnable =
        MAX(counted_ns * account->observed_ns / covered_ns - account->certain_ns, 0);
    return true;
}

static void *process_key(const Weigher *weigher, const Account *account)
{
    uint32_t thread = account - (const Account *)(void *)weigher->accounts->data;
    return GUINT_TO_POINTER(catalog_thread(weigher->catalog, thread)->process);
}

/* A process's threads that seldom run are judged together, and share one ratio. */
static void correct_accounts(Weigher *weigher, guint count)
{
    g_autoptr(GHashTable) pools = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    FOR_EACH (Account, account, weigher->active) {
        account->is_corrected = close_account(weigher, account, count);
        if (!account->is_corrected || !stratum_is_sparse(&account->sums))
            continue;
        Stratum *pool = g_hash_table_lookup(pools, process_key(weigher, account));
        if (!pool)
            g_hash_table_insert(pools, process_key(weigher, account), pool = g_new0(Stratum, 1));
        pool->sampled[PART_FAR_CODE] += stratum_running(&account->sums);
        pool->runnable += account->sums.runnable;
        pool->pause = account->sums.pause;
    }
    FOR_EACH (Account, account, weigher->active) {
        Stratum *sums = &account->sums;
        if (account->is_corrected && stratum_is_sparse(sums)) {
            const Stratum *pool = g_hash_table_lookup(pools, process_key(weigher, account));
            double running_ns = stratum_running(sums);
            account->is_corrected = running_ns && !stratum_is_sparse(pool);
            sums->runnable = running_ns ? running_ns * pool->runnable / stratum_running(pool) : 0;
        }
        account->is_corrected =
            account->is_corrected && stratum_correct(sums, &account->correction);
    }
}

static Weight weight_of(const Weigher *weigher, const Change *change, Part part)
{
    const Account *account = &g_array_index(weigher->accounts, Account, change->thread);
    const Correction *correction = &account->correction;
    if (!account->is_corrected || part == PART_COUNT ||
        (part >= PART_SHORT_WAIT && correction->factors[part] == 1))
        return (Weight){0};
    return (Weight){(uint32_t)CLAMP(round(correction->factors[part] * WEIGHT_ONE), 1, G_MAXINT32),
                    correction->is_biased && part == PART_SHORT_WAIT, correction->is_unseen};
}

static void weigh(Weigher *weigher, guint count)
{
    Pause **pauses = (Pause **)weigher->pauses->pdata;
    g_autofree double *clock_ns = weigher->clock_ns = g_new0(double, count + 1);
    guint changes = 0;
    for (guint i = 0; i < count; i++) {
        clock_ns[i + 1] = clock_ns[i] + (double)pauses[i]->weight_ns;
        changes += pauses[i]->change_count;
    }
    g_autofree uint8_t *parts = weigher->parts = memset(g_malloc(changes + 1), PART_COUNT, changes);
    g_autofree Weight *weights = g_new(Weight, changes + 1);
    weigher->stratum++;
    g_ptr_array_set_size(weigher->active, 0);
    g_array_set_size(weigher->accounts, catalog_count(weigher->catalog, TABLE_THREADS) + 1);
    for (guint i = 0, place = 0; i < count; place += pauses[i++]->change_count)
        enter_pause(weigher, i, place);
    correct_accounts(weigher, count);
    for (guint i = 0, place = 0; i < count; place += pauses[i++]->change_count) {
        for (uint32_t each = 0; each < pauses[i]->change_count; each++)
            weights[each] = weight_of(weigher, &pauses[i]->changes[each], parts[place + each]);
        weigher->on_pause(pauses[i], weights, weigher->data);
    }
    g_ptr_array_remove_range(weigher->pauses, 0, count);
    weigher->closed = 0;
    weigher->follows_gap = false;
}

void weigher_flush(Weigher *weigher)
{
    if (weigher->pauses->len)
        weigh(weigher, weigher->pauses->len);
}

/* By its middle, as a recording sums its counters. */
static int64_t second_of(const Pause *pause)
{
    return (pause->time_ns - pause->weight_ns / 2) / NS_PER_SECOND;
}

void weigher_add_pause(Weigher *weigher, const Pause *pause)
{
    GPtrArray *pauses = weigher->pauses;
    if (!weigher->time_ns || pause->time_ns - pause->weight_ns != weigher->time_ns) {
        weigher_flush(weigher);
        weigher->follows_gap = true;
    }
    weigher->time_ns = pause->time_ns;
    if (!weigher->closed && pauses->len >= LEAST_PAUSES &&
        second_of(pause) != second_of(pauses->pdata[pauses->len - 1]))
        weigher->closed = pauses->len;
    g_ptr_array_add(pauses, pause_copy(pause));
    if (weigher->closed && pauses->len - weigher->closed >= LEAST_PAUSES)
        weigh(weigher, weigher->closed);
}
