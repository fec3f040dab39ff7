#include "report/analysis/limit/rollup.h"

#include "report/analysis/sums.h"
#include "report/analysis/symbols.h"

static void add_callers(Sums *functions, GHashTable *seen, const Catalog *catalog, uint32_t site,
                        int64_t ns)
{
    for (uint32_t at = site; at; at = catalog_stack(catalog, at)->parent) {
        const Frame *frame = catalog_innermost_frame(catalog, at);
        bool counts =
            at == site || (!(frame->flags & FRAME_RUNTIME) &&
                           symbol_find_named(catalog, catalog_stack(catalog, at)->parent));
        /* Under recursion a function counts once. */
        if (!frame->function || !counts ||
            g_hash_table_lookup(seen, frame->function) == GUINT_TO_POINTER(site))
            continue;
        g_hash_table_insert(seen, (void *)frame->function, GUINT_TO_POINTER(site));
        sums_add(functions, frame->function, frame, ns);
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
    /* A callee has no more than its caller, and among equals it was met first. */
    Rollup best = {0};
    g_autoptr(GList) sorted = sums_sorted(functions);
    for (const GList *at = sorted; at; at = at->next) {
        const Sum *each = at->data;
        if (2 * each->ns > whole_ns && (!best.frame || each->ns < best.ns))
            best = (Rollup){each->example, each->ns};
    }
    return best;
}

bool rollup_covers(const Catalog *catalog, Rollup rollup, const Sample *sample)
{
    uint32_t at = sample->site;
    while (at && catalog_innermost_frame(catalog, at)->function != rollup.frame->function)
        at = catalog_stack(catalog, at)->parent;
    return at;
}
