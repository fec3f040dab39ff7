#include "profile/world_stops.h"

#include "profile/stalls.h"

typedef struct {
    Stall stall;
    uint32_t pauses;
} WorldStop;

WorldStops *world_stops_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

static void add_if_long(const WorldStop *stop, bool is_open, GArray *stalls)
{
    Stall stall = stop->stall;
    stall.is_open = is_open;
    if (stop->pauses > 1 && stall_is_possible(&stall))
        g_array_append_val(stalls, stall);
}

static void extend(G_GNUC_UNUSED void *process, void *stop, void *pause)
{
    ((WorldStop *)stop)->stall.end_ns = ((const Pause *)pause)->time_ns;
    ((WorldStop *)stop)->pauses++;
}

void world_stops_add_pause(WorldStops *stops, const Catalog *catalog, const Pause *pause,
                           GArray *stalls)
{
    for (const Change *each = pause->changes; each < pause->changes + pause->change_count; each++) {
        void *process = GUINT_TO_POINTER(catalog_thread(catalog, each->thread)->process);
        WorldStop *stop = g_hash_table_lookup(stops, process);
        bool is_held_up = kind_has(catalog_sample(catalog, each->sample)->kind, KIND_STOPS_WORLD);
        /* A thread that has run may be in the next collection by now. */
        if (stop && stop->stall.thread == each->thread && (each->ran || !is_held_up)) {
            add_if_long(stop, false, stalls);
            g_hash_table_remove(stops, process);
            stop = NULL;
        }
        if (stop && stop->stall.thread == each->thread)
            stop->stall.sample = each->sample;
        if (stop || !is_held_up)
            continue;
        WorldStop fresh = {{pause->time_ns - pause->weight_ns, .thread = each->thread, each->sample,
                            UINT32_MAX, .steps = 1, .serves_many = true},
                           0};
        g_hash_table_insert(stops, process, g_memdup2(&fresh, sizeof fresh));
    }
    g_hash_table_foreach(stops, extend, (void *)pause);
}

void world_stops_list_open(WorldStops *stops, GArray *stalls)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, stops);
    for (void *stop; g_hash_table_iter_next(&all, NULL, &stop);)
        add_if_long(stop, true, stalls);
}
