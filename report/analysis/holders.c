#include "report/analysis/holders.h"

#include "profile/key.h"

DEFINE_KEY(site, SiteKey, standing)
DEFINE_KEY(holder, Holder, label)

Link holding_link(const Holding *holding)
{
    bool names_one = holding->link == LINK_THREAD || holding->link == LINK_PROCESS;
    return names_one && !holding->holder ? LINK_CHANGING : holding->link;
}

const char *holding_label(const Catalog *catalog, const Holding *holding)
{
    const ProcessInfo *process = catalog_process_of(catalog, holding->holder);
    return process == catalog_process_of(catalog, holding->cell->thread) ? NULL
                                                                         : process_label(process);
}

static void add_holding(const Catalog *catalog, const Holding *holding, Site *site,
                        GHashTable *holders)
{
    const Sample *sample = catalog_sample(catalog, holding->holder_sample);
    const Sample *root = catalog_sample(catalog, holding->root_sample);
    Holder wanted = {.waiter = site,
                     .key = site_key(catalog, sample),
                     .root_key = site_key(catalog, root),
                     .label = holding_label(catalog, holding)};
    Holder *holder = key_find_row(holders, site->holders, &wanted, sizeof wanted);
    holder->ns += holding->ns;
    holder->callers = holder->callers ?: sums_new();
    uint32_t caller =
        site_next_caller(catalog, catalog_stack(catalog, sample->site)->parent, false);
    sums_add(holder->callers, GUINT_TO_POINTER(catalog_stack(catalog, caller)->frame), NULL,
             holding->ns);
    if (holding->ns > holder->sample_ns) {
        holder->sample_ns = holding->ns;
        holder->sample = sample;
        holder->root = holding->root_sample ? root : NULL;
        holder->thread = holding->holder;
    }
}

static void finish_holder(Holder *holder, GHashTable *sites)
{
    holder->site = g_hash_table_lookup(sites, &holder->key);
    holder->root_site = holder->root ? g_hash_table_lookup(sites, &holder->root_key) : NULL;
    /* Threads may reach one line by several paths, and hold the lock on only one of them. */
    const Sum *commonest = sums_largest(holder->callers);
    if (commonest->ns >= holder->ns - holder->ns / 5)
        holder->caller = GPOINTER_TO_UINT(commonest->key);
    g_clear_pointer(&holder->callers, sums_free);
}

static int compare_holders(const void *a, const void *b)
{
    const Holder *first = *(Holder *const *)a;
    const Holder *second = *(Holder *const *)b;
    return COMPARE(second->ns, first->ns) ?: COMPARE(first->key.line, second->key.line);
}

void holders_add_to_sites(const Profile *profile, const GPtrArray *sites)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new(site_hash, site_equal);
    g_autoptr(GHashTable) by_cell = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) holders = g_hash_table_new(holder_hash, holder_equal);
    FOR_EACH (Site, site, sites) {
        g_hash_table_add(by_key, site);
        FOR_EACH (const Entry, entry, site->entries)
            g_hash_table_insert(by_cell, (void *)entry->cell, site);
    }
    FOR_EACH (const Holding, holding, profile->holdings) {
        Site *site = g_hash_table_lookup(by_cell, holding->cell);
        if (!site)
            continue;
        site->link_ns[holding_link(holding)] += holding->ns;
        if (holding->holder)
            add_holding(profile->catalog, holding, site, holders);
    }
    FOR_EACH (const Site, site, sites) {
        FOR_EACH (Holder, holder, site->holders)
            finish_holder(holder, by_key);
        g_ptr_array_sort(site->holders, compare_holders);
    }
}
