#include "report/analysis/quality.h"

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
