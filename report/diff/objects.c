#include "report/diff/objects.h"

#include "profile/object.h"
#include "report/text/objects/words.h"

enum {
    LARGEST_BUNDLES = 16
};

static void pair_free(ObjectPair *pair)
{
    g_free(pair->name);
    g_free(pair);
}

static void add_candidates(GPtrArray *pairs, GHashTable *by_name, const Report *report,
                           const GArray *parts)
{
    g_autoptr(GPtrArray) bundles = bundles_new(parts);
    for (guint i = 0; i < MIN(bundles->len, LARGEST_BUNDLES); i++) {
        const Bundle *bundle = bundles->pdata[i];
        g_autofree char *name = name_shortened(report->catalog, bundle->name);
        /* A pipe's or a socket's number means nothing in another run. */
        if (bundle->is_rest || strstr(name, ":[") || g_hash_table_contains(by_name, name))
            continue;
        ObjectPair *pair = g_new0(ObjectPair, 1);
        pair->name = g_steal_pointer(&name);
        g_ptr_array_add(pairs, pair);
        g_hash_table_insert(by_name, pair->name, pair);
    }
}

static void add_to(GHashTable *by_name, const Catalog *catalog, const char *object, Side side,
                   const Cell *cell)
{
    g_autofree char *name = name_shortened(catalog, object);
    ObjectPair *pair = g_hash_table_lookup(by_name, name);
    if (pair)
        tally_add(&pair->tallies[side], cell);
}

/* For its own object, and for each group around that. Listing a folder counts as being in it. */
static void add_part(GHashTable *by_name, const Catalog *catalog, Side side, const Part *part)
{
    const char *object = sample_object(part->sample);
    if (!object_is_group(object))
        add_to(by_name, catalog, object, side, part->cell);
    g_autofree char *inner = g_strconcat(object, object_is_path(object) ? "/." : "", NULL);
    for (size_t stem = strlen(inner) + 1; (stem = object_find_stem(inner, stem - 1));) {
        g_autofree char *group = object_name_group(inner, stem);
        add_to(by_name, catalog, group, side, part->cell);
    }
}

GPtrArray *objects_pair(const Report *before, const Report *after)
{
    const Report *reports[SIDE_COUNT] = {before, after};
    GPtrArray *pairs = g_ptr_array_new_with_free_func((GDestroyNotify)pair_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    GArray *parts[SIDE_COUNT];
    for (Side side = 0; side < SIDE_COUNT; side++) {
        parts[side] = parts_of_entries(reports[side]->selection->ranked_entries);
        add_candidates(pairs, by_name, reports[side], parts[side]);
    }
    for (Side side = 0; side < SIDE_COUNT; side++) {
        FOR_EACH_VALUE (const Part, part, parts[side]) {
            if (sample_uses_object(part->sample))
                add_part(by_name, reports[side]->catalog, side, part);
        }
        g_array_unref(parts[side]);
    }
    return pairs;
}
