#include "report/analysis/bias.h"

#include <math.h>

#define LEAST_ERROR 0.04
#define STANDARD_ERRORS 3

/* The counters of a thread seen for less than this are too coarse to judge by. */
#define LEAST_SEEN_NS (200 * NS_PER_MS)

typedef struct {
    Tally tally;
    Usage usage;
} Accounts;

static Accounts sum_accounts(const Selection *selection, bool (*counts)(const Sample *sample))
{
    Accounts sum = {0};
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        const ThreadTotals *thread = profile_thread(selection->profile, entry->cell->thread);
        if (!counts(entry->sample) || thread->observed_ns < LEAST_SEEN_NS || !thread->usage.cpu_ns)
            continue;
        tally_add(&sum.tally, entry->cell);
        if (g_hash_table_add(seen, GUINT_TO_POINTER(entry->cell->thread)))
            usage_add(&sum.usage, &thread->usage);
    }
    return sum;
}

static bool is_significant(const Selection *selection, const Tally *tally, double error_ns)
{
    return error_ns > STANDARD_ERRORS * ratio((double)tally->ns, sqrt((double)tally->samples)) &&
           error_ns > LEAST_ERROR * (double)selection->ranked.ns;
}

static bool is_from_call(const Sample *sample)
{
    return sample->flags & SAMPLE_FROM_CALL;
}

/* A stop from another core is drawn to the end of a system call, or finds the thread in its next
 * wait. It can truly be running there for no longer than it spends in the kernel or queued. */
double bias_toward_calls(const Selection *selection)
{
    Accounts landed = sum_accounts(selection, is_from_call);
    double excess_ns = (double)(landed.tally.ns - landed.usage.system_ns - landed.usage.queued_ns);
    return is_significant(selection, &landed.tally, excess_ns)
               ? ratio(excess_ns, selection->ranked.ns)
               : 0;
}

static bool is_running(const Sample *sample)
{
    return sample->wait_class == CLASS_RUNNING;
}

/* The sampler takes a core some tens of microseconds before it looks. If a thread or its partner
 * needed that core, waits of about that length end, or begin, meanwhile. */
bool bias_in_running(const Selection *selection, double *sampled, double *counted)
{
    Accounts running = sum_accounts(selection, is_running);
    double counted_ns = (double)(running.usage.cpu_ns + running.usage.queued_ns);
    *sampled = tally_threads(&running.tally, selection->profile);
    *counted = *sampled * ratio(counted_ns, running.tally.ns);
    return !filter_splits_threads(selection->filter) &&
           is_significant(selection, &running.tally, fabs((double)running.tally.ns - counted_ns));
}
