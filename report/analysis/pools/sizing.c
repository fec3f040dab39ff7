#include "report/analysis/pools/sizing.h"

#include "report/analysis/groups.h"

/* Of the jobs' running and waiting. With fewer, the ratio could be off by half. */
enum {
    LEAST_SAMPLES = 20
};

/* With less, the threads did little but wake up, and there is no job to size them for. */
#define LEAST_SERVICE_NS (10 * NS_PER_MS)

/* A call with this much of the pool's running time under it is a part of the job. Waking up
 * takes less. */
#define JOB_SHARE 0.25

static bool is_work(const Sample *sample)
{
    return sample->wait_class == CLASS_RUNNING && sample->kind != KIND_SPIN;
}

static bool may_await_job(const Sample *sample)
{
    return (sample->wait_class == CLASS_SYNC || sample->flags & SAMPLE_AWAITS_INPUT) &&
           !(sample->flags & SAMPLE_ACTIVE_RULE);
}

/* The call tree of the pool's work. A thread that runs where others are blocked has only just
 * woken up, or waits for a CPU. */
static Groups *trace_work(const Pool *pool, const Catalog *catalog, int64_t *work_ns)
{
    Groups *calls = groups_new();
    g_autoptr(GHashTable) wait_sites = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Entry, entry, pool->entries) {
        if (entry->sample->wait_class != CLASS_RUNNING)
            g_hash_table_add(wait_sites, GUINT_TO_POINTER(entry->sample->site));
    }
    FOR_EACH (const Entry, entry, pool->entries) {
        if (!is_work(entry->sample) ||
            g_hash_table_contains(wait_sites, GUINT_TO_POINTER(entry->sample->site)))
            continue;
        g_autoptr(GPtrArray) frames = catalog_frames(catalog, entry->sample->site);
        const Group *call = NULL;
        FOR_EACH (const Frame, frame, frames)
            call = groups_add(calls, group_key_call(call, frame), entry, NULL);
        *work_ns += entry->cell->ns;
    }
    return calls;
}

/* How many of its outer calls a wait shares with the work. */
static guint depth_in_job(const Groups *calls, int64_t work_ns, const Catalog *catalog,
                          const Sample *sample)
{
    g_autoptr(GPtrArray) frames = catalog_frames(catalog, sample->site);
    const Group *call = NULL;
    guint depth = 0;
    while (depth < frames->len &&
           (call = groups_find(calls, group_key_call(call, frames->pdata[depth]))) &&
           (double)call->tally.ns >= JOB_SHARE * (double)work_ns)
        depth++;
    return depth;
}

static GroupKey wait_key(const Catalog *catalog, const Sample *sample)
{
    GroupKey key = group_key_function(catalog_innermost_frame(catalog, sample->site));
    key.variant = sample->wait_class;
    return key;
}

/* A worker's loop calls both the job and the wait for the next one, while a wait for a reply is
 * made from within the job. So it is the wait that leaves the work's calls soonest. Among equals a
 * queue's condition variable comes before a read, and then the longer before the shorter. A wait
 * that a rule knows as idle settles the matter. */
static const Group *find_next_job(Groups *waits, const Groups *calls, int64_t work_ns,
                                  const Catalog *catalog)
{
    const Group *best = NULL;
    guint best_rank = G_MAXUINT;
    groups_sort(waits);
    for (guint i = 0; i < waits->all->len; i++) {
        const Sample *sample = group_example(groups_at(waits, i));
        guint rank = sample->flags & SAMPLE_IDLE_RULE
                         ? 0
                         : 2 * depth_in_job(calls, work_ns, catalog, sample) +
                               (sample->wait_class == CLASS_SYNC ? 1 : 2);
        /* A cut stack shares no call with anything. */
        if (rank && sample->end != STACK_COMPLETE)
            rank = G_MAXUINT - 1;
        if (rank < best_rank) {
            best = groups_at(waits, i);
            best_rank = rank;
        }
    }
    return best;
}

static Groups *list_waits(const Pool *pool, const Catalog *catalog)
{
    Groups *waits = groups_new();
    FOR_EACH (const Entry, entry, pool->entries) {
        if (may_await_job(entry->sample) || entry->sample->flags & SAMPLE_IDLE_RULE)
            groups_add(waits, wait_key(catalog, entry->sample), entry, entry->sample);
    }
    return waits;
}

bool sizing_measure(Sizing *sizing, const Pool *pool, const Selection *selection)
{
    const Catalog *catalog = selection->catalog;
    int64_t work_ns = 0;
    int64_t spin_ns = 0;
    uint64_t job_samples = 0;
    g_autoptr(Groups) calls = trace_work(pool, catalog, &work_ns);
    g_autoptr(Groups) waits = list_waits(pool, catalog);
    const Group *next_job = find_next_job(waits, calls, work_ns, catalog);
    *sizing = (Sizing){
        .next_job = next_job ? group_example(next_job) : NULL,
        .cpus = catalog_run(catalog, catalog_process_of(catalog, pool->sum.thread)->run)->cpus,
    };
    FOR_EACH (const Entry, entry, pool->entries) {
        const Sample *sample = entry->sample;
        if (entry->idle ||
            (next_job && groups_find(waits, wait_key(catalog, sample)) == next_job)) {
            sizing->next_job_ns += entry->cell->ns;
            continue;
        }
        job_samples += entry->cell->samples;
        if (sample->wait_class == CLASS_LOCK)
            sizing->lock_ns += entry->cell->ns;
        else if (sample->wait_class == CLASS_RUNNING)
            spin_ns += is_work(sample) ? 0 : entry->cell->ns;
        else if (sample->wait_class != CLASS_STOPPED)
            sizing->wait_ns += entry->cell->ns;
        sizing->sync_ns += sample->wait_class == CLASS_SYNC ? entry->cell->ns : 0;
    }
    /* The kernel's count leaves out the queue for a CPU, which grows with the pool itself. */
    int64_t running_ns = pool->sum.class_ns[CLASS_RUNNING];
    int64_t cpu_ns = pool->sum.usage.cpu_ns ? pool->sum.usage.cpu_ns : running_ns;
    double spinning = ratio(spin_ns, running_ns);
    sizing->service_ns = (int64_t)((double)cpu_ns * (1 - spinning));
    sizing->wait_per_service = ratio(sizing->wait_ns, sizing->service_ns);
    sizing->threads = sizing->cpus * (1 + sizing->wait_per_service);
    sizing->locks_dominate = sizing->lock_ns > sizing->wait_ns + sizing->service_ns;
    return job_samples >= LEAST_SAMPLES &&
           sizing->service_ns > (sizing->locks_dominate ? 0 : LEAST_SERVICE_NS) &&
           !filter_splits_threads(selection->filter);
}
