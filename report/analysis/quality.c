#include "report/analysis/quality.h"

static int compare_numbers(const void *a, const void *b)
{
    return (a > b) - (a < b);
}

Quality quality_measure(const Selection *selection)
{
    const Profile *profile = selection->profile;
    Quality quality = {0};
    double complete_ns = 0;
    for (guint i = 0; i < selection->entries->len; i++) {
        const Entry *entry = selection_entry(selection, i);
        if (entry->standing == STANDING_RANKED && entry->sample->end == STACK_COMPLETE)
            complete_ns += (double)entry->cell->ns;
    }
    quality.complete_share = ratio(complete_ns, (double)selection->ranked.ns);
    double sampled_ns = 0;
    for (guint run = 0; run < profile->runs->len; run++)
        sampled_ns += (double)g_array_index(profile->runs, RunTotals, run).wall_ns;
    quality.sampler_share = ratio((double)profile->total.sampler_cpu_ns, sampled_ns);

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
