#include "report/analysis/limit/rollup.h"

#include "report/analysis/sums.h"
#include "report/analysis/symbols.h"

/* Each of Python's files has a function "<module>". */
static const char *identify(const Frame *frame)
{
    if (!frame->language || !frame->file)
        return frame->function;
    g_autofree char *both = g_strconcat(frame->function, " ", frame->file, NULL);
    return g_intern_string(both);
}

static void add_callers(Sums *functions, GHashTable *seen, const Catalog *catalog, uint32_t site,
                        int64_t ns)
{
    for (uint32_t at = site; at; at = catalog_stack(catalog, at)->parent) {
        const Frame *frame = catalog_innermost_frame(catalog, at);
        bool counts =
            at == site || (!(frame->flags & FRAME_RUNTIME) &&
                           symbol_find_named(catalog, catalog_stack(catalog, at)->parent));
        /* Under recursion a function counts once. */
        const char *function = counts ? identify(frame) : NULL;
        if (!function || g_hash_table_lookup(seen, function) == GUINT_TO_POINTER(site))
            continue;
        g_hash_table_insert(seen, (void *)function, GUINT_TO_POINTER(site));
        sums_add(functions, function, GUINT_TO_POINTER(at), ns);
    }
}

Rollup rollup_find(const Catalog *catalog, const GArray *parts)
{
    g_autoptr(Sums) sites = sums_new();
    int64_t whole_ns = 0;
    FOR_EACH_VALUE (const Part, part, parts) {
        sums_add(sites, GUINT_TO_POINTER(part->sample->site), NULL, part->ns);
        whole_ns += part->ns;
    }
    g_autoptr(Sums) functions = sums_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) each_site = sums_sorted(sites);
    for (const GList *at = each_site; at; at = at->next) {
        const Sum *site = at->data;
        add_callers(functions, seen, catalog, GPOINTER_TO_UINT(site->key), site->ns);
    }
    Rollup best = {0};
    guint best_depth = 0;
    g_autoptr(GList) sorted = sums_sorted(functions);
    for (const GList *at = sorted; at && 2 * ((const Sum *)at->data)->ns > whole_ns;
         at = at->next) {
        const Sum *each = at->data;
        g_autoptr(GPtrArray) frames = catalog_frames(catalog, GPOINTER_TO_UINT(each->example));
        if (frames->len >= best_depth) {
            best_depth = frames->len;
            best = (Rollup){frames->pdata[frames->len - 1], each->ns};
        }
    }
    return best;
}

/* The sample's innermost frame in that function; or NULL. */
static const Frame *find_covering(const Catalog *catalog, Rollup rollup, const Sample *sample)
{
    for (uint32_t at = sample->site; at; at = catalog_stack(catalog, at)->parent) {
        const Frame *frame = catalog_innermost_frame(catalog, at);
        if (frame->function == rollup.frame->function &&
            (!frame->language || frame->file == rollup.frame->file))
            return frame;
    }
    return NULL;
}

Rollup rollup_find_line(const Catalog *catalog, const GArray *parts, Rollup function)
{
    g_autoptr(Sums) lines = sums_new();
    FOR_EACH_VALUE (const Part, part, parts) {
        const Frame *frame = find_covering(catalog, function, part->sample);
        if (frame && frame->line)
            sums_add(lines, GUINT_TO_POINTER(frame->line), frame, part->ns);
    }
    const Sum *line = sums_largest(lines);
    return line && 2 * line->ns > function.ns ? (Rollup){line->example, line->ns} : (Rollup){0};
}

/* Those of one class, since a row has one. */
static GPtrArray *list_small_sites(const GPtrArray *sites, int64_t *largest_ns)
{
    int64_t class_ns[CLASS_COUNT] = {0};
    WaitClass commonest = CLASS_RUNNING;
    FOR_EACH (const Site, site, sites) {
        if (!site->rank || site->awaits_work)
            continue;
        *largest_ns = MAX(*largest_ns, site->tally.ns);
        if ((class_ns[site->key.wait_class] += site->tally.ns) > class_ns[commonest])
            commonest = site->key.wait_class;
    }
    GPtrArray *small = g_ptr_array_new();
    FOR_EACH (Site, site, sites) {
        if (site->rank && !site->awaits_work && site->key.wait_class == commonest &&
            site->tally.ns < class_ns[commonest] / 10)
            g_ptr_array_add(small, site);
    }
    return small;
}

Scatter rollup_find_scatter(const Catalog *catalog, const GPtrArray *sites)
{
    int64_t largest_ns = 0;
    g_autoptr(GPtrArray) small = list_small_sites(sites, &largest_ns);
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(Part));
    FOR_EACH (const Site, site, small) {
        FOR_EACH (const Entry, entry, site->entries)
            g_array_append_vals(parts, &(Part){entry->cell, entry->sample, entry->cell->ns}, 1);
    }
    Rollup rollup = rollup_find(catalog, parts);
    Scatter scatter = {.sites = g_hash_table_new(NULL, NULL)};
    if (rollup.ns <= largest_ns)
        return scatter;
    FOR_EACH (Site, site, small) {
        if (!find_covering(catalog, rollup, site->sample))
            continue;
        g_hash_table_add(scatter.sites, site);
        scatter.largest = scatter.largest ?: site;
        FOR_EACH (const Entry, entry, site->entries)
            tally_add(&scatter.tally, entry->cell);
    }
    scatter.frame = scatter.largest ? rollup.frame : NULL;
    return scatter;
}

void scatter_clear(Scatter *scatter)
{
    g_hash_table_unref(scatter->sites);
}
