#include "report/formats/lanes.h"

static void lane_clear(void *data)
{
    Lane *lane = data;
    g_array_unref(lane->stays);
}

static void add_span(GArray *stays, const Entry *entry, const Span *span, int64_t limit_ns)
{
    /* Weights can carry a span past the end of a selection in time. */
    int64_t start_ns = MIN(span->start_ns, limit_ns), end_ns = MIN(span->end_ns, limit_ns);
    Stay *last = stays->len ? &g_array_index(stays, Stay, stays->len - 1) : NULL;
    if (last && last->entry == entry && span->pause_count && last->end_ns == start_ns) {
        last->end_ns = end_ns;
        last->pause_count += span->pause_count;
    } else {
        Stay stay = {entry, start_ns, end_ns, span->first_pause, span->pause_count};
        g_array_append_val(stays, stay);
    }
}

GArray *lanes_new(const Selection *selection, bool ranked_only)
{
    g_autoptr(GHashTable) entries = g_hash_table_new(NULL, NULL);
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        if (!ranked_only || entry->standing == STANDING_RANKED)
            g_hash_table_insert(entries, (void *)entry->cell, (void *)entry);
    }
    uint32_t thread_count = catalog_count(selection->catalog, TABLE_THREADS);
    g_autofree GArray **stays = g_new0(GArray *, thread_count + 1);
    const GArray *spans = selection->profile->spans;
    FOR_EACH_VALUE (const Span, span, spans) {
        const Entry *entry = g_hash_table_lookup(entries, span->cell);
        if (!entry)
            continue;
        if (!stays[span->cell->thread])
            stays[span->cell->thread] = g_array_new(false, false, sizeof(Stay));
        add_span(stays[span->cell->thread], entry, span, selection->profile->end_ns);
    }
    GArray *lanes = g_array_new(false, false, sizeof(Lane));
    g_array_set_clear_func(lanes, lane_clear);
    for (uint32_t thread = 1; thread <= thread_count; thread++) {
        if (stays[thread])
            g_array_append_vals(lanes, &(Lane){thread, stays[thread]}, 1);
    }
    return lanes;
}
