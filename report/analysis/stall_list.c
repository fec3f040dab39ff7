#include "report/analysis/stall_list.h"

#include "profile/key.h"
#include "profile/loops.h"

#define STRIKING_NS (100 * NS_PER_MS)

DEFINE_KEY(cell, Cell, sample)

static Sample cut_to_depth(const Catalog *catalog, const Stall *stall)
{
    Sample sample = *catalog_sample(catalog, stall->sample);
    uint32_t depth = 0;
    for (uint32_t at = sample.stack; at; at = catalog_stack(catalog, at)->parent)
        depth++;
    bool has_site = true;
    for (; depth > stall->depth; depth--) {
        has_site &= sample.stack != sample.site;
        sample.stack = catalog_stack(catalog, sample.stack)->parent;
        sample.object = sample.call = NULL;
    }
    if (has_site)
        return sample;
    sample.site = sample.stack;
    while (catalog_innermost_frame(catalog, sample.site)->flags & FRAME_RUNTIME)
        sample.site = catalog_stack(catalog, sample.site)->parent;
    sample.site = sample.site ?: sample.stack;
    return sample;
}

GArray *stall_list_new(const Selection *selection)
{
    g_autoptr(GArray) stalls = loops_list_stalls(selection->profile->loops);
    g_autoptr(GHashTable) selected = g_hash_table_new(cell_hash, cell_equal);
    GArray *list = g_array_new(false, false, sizeof(ShownStall));
    for (guint i = 0; stalls->len && i < selection->entries->len; i++)
        g_hash_table_add(selected, (void *)g_array_index(selection->entries, Entry, i).cell);
    FOR_EACH_VALUE (const Stall, stall, stalls) {
        if (g_hash_table_contains(selected, &(Cell){stall->thread, .sample = stall->sample}))
            g_array_append_vals(list,
                                &(ShownStall){*stall, cut_to_depth(selection->catalog, stall)}, 1);
    }
    return list;
}

const ShownStall *stall_list_find_striking(const GArray *stalls, const Profile *profile)
{
    const double most_share = 0.25;
    const ShownStall *longest = NULL;
    int64_t all_ns = 0;
    FOR_EACH_VALUE (const ShownStall, each, stalls) {
        if (!longest && each->stall.serves_many && !each->stall.is_open)
            longest = each;
        if (longest && each->stall.thread == longest->stall.thread)
            all_ns += stall_length(&each->stall);
    }
    return longest && stall_length(&longest->stall) >= STRIKING_NS &&
                   (double)all_ns <= most_share * (double)profile->total.wall_ns
               ? longest
               : NULL;
}
