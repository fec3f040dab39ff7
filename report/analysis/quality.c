#include "report/analysis/quality.h"

#include <math.h>

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(a, b);
}

static bool is_complete(const Sample *sample)
{
    return sample->end == STACK_COMPLETE;
}

Quality quality_measure(const Selection *selection)
{
    const Profile *profile = selection->profile;
    Quality quality = {0};
    quality.complete_share =
        selection_fraction(selection, selection_ranked_ns(selection, is_complete));
    double sampled_ns = 0;
    FOR_EACH_VALUE (const RunTotals, run, profile->runs)
        sampled_ns += (double)run->wall_ns;
    quality.sampler_share = ratio(profile->total.sampler_cpu_ns, sampled_ns);

    g_autoptr(GList) lengths = g_list_sort(g_hash_table_get_keys(profile->stops), compare_numbers);
    for (const GList *each = lengths; each; each = each->next)
        quality.stops += GPOINTER_TO_SIZE(g_hash_table_lookup(profile->stops, each->data));
    uint64_t shorter = 0;
    for (const GList *each = lengths; each; each = each->next) {
        quality.stop_max_us = GPOINTER_TO_UINT(each->data);
        if (2 * shorter < quality.stops)
            quality.stop_median_us = quality.stop_max_us;
        shorter += GPOINTER_TO_SIZE(g_hash_table_lookup(profile->stops, each->data));
    }
    return quality;
}

bool quality_blames_cgroup(const Selection *selection)
{
    const RunTotals *total = &selection->profile->total;
    return total->throttled_ns > total->wall_ns / 20;
}

/* A thread can be running in system calls for no longer than it spends in the kernel or queued. */
double quality_excess_of_calls(const Selection *selection)
{
    const double least_share = 0.04, standard_errors = 3;
    Tally calls = {0};
    double excess_ns = 0;
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        const ThreadTotals *thread = profile_thread(selection->profile, entry->cell->thread);
        if (!(entry->sample->flags & SAMPLE_FROM_CALL) || thread->was_near ||
            !thread->usage.cpu_ns || thread->observed_ns < 200 * NS_PER_MS)
            continue;
        tally_add(&calls, entry->cell);
        excess_ns += (double)entry->cell->ns;
        if (g_hash_table_add(threads, (void *)thread))
            excess_ns -= (double)(thread->usage.system_ns + thread->usage.queued_ns);
    }
    double excess = ratio(excess_ns, selection->ranked.ns);
    return excess > least_share &&
                   excess_ns > standard_errors * ratio(calls.ns, sqrt((double)calls.samples))
               ? excess
               : 0;
}

double quality_moved_by_weights(const Selection *selection, const GPtrArray *sites)
{
    double moved = 0;
    FOR_EACH (const Site, site, sites) {
        if (site->rank)
            moved = MAX(moved, fabs(selection_fraction(selection, site->tally.ns) -
                                    ratio(site->tally.raw_ns, selection->ranked.raw_ns)));
    }
    const Tally *running = &selection->classes[CLASS_RUNNING];
    return MAX(moved, fabs(selection_fraction(selection, running->ns) -
                           ratio(running->raw_ns, selection->ranked.raw_ns)));
}
