#include "report/analysis/limit/route.h"

#include "report/analysis/sums.h"

enum {
    MAX_HOPS = 8
};

typedef struct {
    const char *from;
    int64_t ns;
    int64_t unsure_ns;
} Hop;

static const char *label_of(const Catalog *catalog, uint32_t thread)
{
    return process_label(catalog_process_of(catalog, thread));
}

bool route_is_request(const Catalog *catalog, const Holding *holding)
{
    const Sample *sample = catalog_sample(catalog, holding->cell->sample);
    return holding->holder && sample->wait_class == CLASS_IO &&
           (sample->kind == KIND_NET
                ? !(sample->flags & SAMPLE_AWAITS_INPUT)
                : sample->kind == KIND_POLL && strstr(sample->object ?: "", "socket"));
}

static Hop find_hop_to(const Profile *profile, const char *label, const GPtrArray *passed)
{
    const Catalog *catalog = profile->catalog;
    g_autoptr(Sums) askers = sums_new();
    g_autoptr(Sums) unsure = sums_new();
    FOR_EACH (const Holding, holding, profile->holdings) {
        const Cell *cell = holding->cell;
        const char *from = label_of(catalog, cell->thread);
        if (!route_is_request(catalog, holding) || label_of(catalog, holding->holder) != label ||
            g_ptr_array_find((GPtrArray *)passed, from, NULL))
            continue;
        sums_add(askers, from, NULL, holding->ns);
        sums_add(unsure, from, NULL,
                 (int64_t)((double)holding->ns * ratio(cell->unsure_ns, cell->linked_ns)));
    }
    const Sum *most = sums_largest(askers);
    return most ? (Hop){most->key, most->ns,
                        ((const Sum *)g_hash_table_lookup(unsure, most->key))->ns}
                : (Hop){0};
}

/* Whether one of that label's processes is the command, or below it. */
static bool is_launched(const Catalog *catalog, const char *label)
{
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id <= catalog_count(catalog, TABLE_PROCESSES); id++) {
        const ProcessInfo *process = catalog_process(catalog, id);
        if (process->pid != catalog_run(catalog, process->run)->pid &&
            !g_hash_table_contains(pids, GINT_TO_POINTER(process->parent)))
            continue;
        if (process_label(process) == label)
            return true;
        g_hash_table_add(pids, GINT_TO_POINTER(process->pid));
    }
    return false;
}

/* A server has other clients too, so each is tried until one leads back to the command. */
static bool extend(const Profile *profile, Route *route, GPtrArray *passed)
{
    const char *label = route->labels->pdata[0];
    for (Hop hop;
         route->labels->len < MAX_HOPS && (hop = find_hop_to(profile, label, passed)).from;) {
        g_ptr_array_add(passed, (void *)hop.from);
        g_ptr_array_insert(route->labels, 0, (void *)hop.from);
        bool has_begun = extend(profile, route, passed);
        if (!has_begun && !is_launched(profile->catalog, hop.from)) {
            g_ptr_array_remove_index(route->labels, 0);
            continue;
        }
        route->ns = has_begun ? route->ns : hop.ns;
        if (ratio(hop.unsure_ns, hop.ns) > route->unsure_share) {
            route->unsure = hop.from;
            route->unsure_share = ratio(hop.unsure_ns, hop.ns);
        }
        return true;
    }
    return false;
}

Route *route_find(const Profile *profile, const char *end)
{
    g_autoptr(GPtrArray) passed = g_ptr_array_new();
    Route route = {.labels = g_ptr_array_new()};
    g_ptr_array_add(passed, (void *)end);
    g_ptr_array_add(route.labels, (void *)end);
    if (extend(profile, &route, passed))
        return g_memdup2(&route, sizeof route);
    g_ptr_array_unref(route.labels);
    return NULL;
}

void route_free(Route *route)
{
    g_ptr_array_unref(route->labels);
    g_free(route);
}
