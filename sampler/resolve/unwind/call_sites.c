#include "sampler/resolve/unwind/call_sites.h"

#include "profile/lists.h"
#include "symbolize/plt.h"

enum {
    MAX_TAIL_CALLS = 6,
    MAX_SITES = 4096,
    NAMELESS_REACH = 512 /* back to the entry of a function that has no symbol and no rules */
};

/* Callers of its exported name, in one file. */
typedef struct {
    GArray *stubs;
    bool takes_address;
} Import;

typedef struct {
    AddressCache *cache;
    const Mappings *mappings;
    GArray *sites;
    GHashTable *seen;
    bool is_whole;
} Listing;

static void import_free(void *data)
{
    Import *import = data;
    g_array_unref(import->stubs);
    g_free(import);
}

static bool leads_here(const AddressFacts *facts, uint64_t entry)
{
    return entry == facts->pc || frame_layout_from_entry(facts->module, (Range){entry, entry},
                                                         facts->pc, facts->is_return_address)
                                     .is_in_register;
}

/* Reading all of a file's code takes about 1 ms for each MiB, once for each place that is asked. */
static const GArray *find_jumps(AddressFacts *facts)
{
    if (facts->jumps)
        return facts->jumps;
    Range own = facts->extent;
    Range entries = own.end ? (Range){own.start, own.start + 1}
                            : (Range){facts->pc - MIN(facts->pc, NAMELESS_REACH), facts->pc + 1};
    if (facts->is_bare_stub)
        entries = (Range){facts->pc, facts->pc + 1};
    facts->jumps = g_array_new(false, false, sizeof(Jump));
    code_list_jumps(facts->module, entries, facts->jumps);
    for (guint i = facts->jumps->len; i-- > 0;) {
        const Jump *jump = &g_array_index(facts->jumps, Jump, i);
        bool is_own = !jump->is_call && range_contains(own, jump->from);
        if (is_own || (!own.end && !leads_here(facts, jump->to)))
            g_array_remove_index_fast(facts->jumps, i);
    }
    return facts->jumps;
}

static const Import *find_import(AddressFacts *facts, const Module *importer)
{
    facts->imports = facts->imports ?: g_hash_table_new_full(NULL, NULL, NULL, import_free);
    Import *import = g_hash_table_lookup(facts->imports, importer);
    if (import)
        return import;
    import = g_new(Import, 1);
    import->stubs = g_array_new(false, false, sizeof(uint64_t));
    import->takes_address =
        plt_list_stubs(importer, facts->module, facts->extent.start, import->stubs);
    g_hash_table_insert(facts->imports, (void *)importer, import);
    return import;
}

static void add_callers(Listing *listing, AddressFacts *facts, uint64_t bias, int depth)
{
    if (!g_hash_table_add(listing->seen, facts))
        return;
    if (depth > MAX_TAIL_CALLS || listing->sites->len > MAX_SITES) {
        listing->is_whole = false;
        return;
    }
    FOR_EACH_VALUE (const Jump, jump, find_jumps(facts)) {
        CallSite site = {
            address_cache_get(listing->cache, facts->module, jump->from, jump->is_call), bias};
        if (!jump->is_call)
            add_callers(listing, site.facts, bias, depth + 1);
        else if (g_hash_table_add(listing->seen, site.facts))
            g_array_append_val(listing->sites, site);
    }
    if (facts->is_bare_stub || !facts->extent.end)
        return;
    FOR_EACH_VALUE (const CodeRegion, region, listing->mappings->code) {
        if (!region->module)
            continue;
        const Import *import = find_import(facts, region->module);
        listing->is_whole &= !import->takes_address;
        FOR_EACH_VALUE (const uint64_t, stub, import->stubs)
            add_callers(listing, address_cache_get(listing->cache, region->module, *stub, false),
                        region->bias, depth + 1);
    }
}

bool call_sites_list(AddressCache *cache, const Mappings *mappings, AddressFacts *facts,
                     uint64_t bias, GArray *sites)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    Listing listing = {cache, mappings, sites, seen, .is_whole = !mappings->is_partial};
    add_callers(&listing, facts, bias, 0);
    return listing.is_whole;
}
