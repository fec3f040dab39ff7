#include "report/diff/matching.h"

#include "report/analysis/symbols.h"

/* Sites that could be the same one: of one class and kind, in one function. Each array holds a
 * SideSum for each line, in their order. */
typedef struct {
    GArray *sides[SIDE_COUNT];
} Candidates;

typedef struct {
    GHashTable *by_key;
    GPtrArray *all; /* in order of appearance, so that the result is repeatable */
    GRegex *clone_suffix;
} Pairing;

static void candidates_free(Candidates *candidates)
{
    g_array_unref(candidates->sides[BEFORE]);
    g_array_unref(candidates->sides[AFTER]);
    g_free(candidates);
}

static SideSum *sum_at(const GArray *sums, guint index)
{
    return &g_array_index(sums, SideSum, index);
}

static void add_to_sum(SideSum *sum, const SideSum *part)
{
    if (!sum->site || part->tally.ns > sum->tally.ns)
        sum->site = part->site;
    sum->places += part->places;
    tally_merge(&sum->tally, &part->tally);
}

static GHashTable *build_ids_of(const Catalog *catalog)
{
    GHashTable *ids = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = 1; id <= catalog_count(catalog, TABLE_MODULES); id++) {
        if (catalog_module(catalog, id)->build_id)
            g_hash_table_add(ids, (void *)catalog_module(catalog, id)->build_id);
    }
    return ids;
}

static uint64_t position_of(const Site *site)
{
    return site->key.function ? site->key.line : site->key.offset;
}

/* Leaves out whatever a rebuild may change: the line, the folder, the program's name, and the
 * compiler's numbering of a function's copies. Code with no name goes by its caller's. */
static char *loose_key(const Pairing *pairing, const Catalog *catalog, const Site *site)
{
    const SiteKey *key = &site->key;
    if (!key->function) {
        uint32_t named = symbol_find_named(catalog, site->sample->site);
        return g_strjoin("\n", "nameless", catalog_module(catalog, key->module)->name ?: "",
                         catalog_innermost_frame(catalog, named)->function ?: "", NULL);
    }
    g_autofree char *function =
        g_regex_replace_literal(pairing->clone_suffix, key->function, -1, 0, "", 0, NULL);
    g_autofree char *file = g_path_get_basename(key->file ?: "");
    return g_strjoin("\n", "named", function ?: "", file, NULL);
}

static Candidates *find_candidates(Pairing *pairing, const Catalog *catalog, const Site *site,
                                   GHashTable *other_build_ids)
{
    const SiteKey *key = &site->key;
    const char *build_id = catalog_module(catalog, key->module)->build_id;
    g_autofree char *place =
        build_id && g_hash_table_contains(other_build_ids, build_id)
            ? g_strdup_printf("%s\n%s\n%s\n%" G_GUINT64_FORMAT, build_id, key->function ?: "",
                              key->file ?: "", position_of(site))
            : loose_key(pairing, catalog, site);
    g_autofree char *name =
        g_strdup_printf("%d %d %u\n%s", key->wait_class, key->absence, key->kind, place);
    Candidates *candidates = g_hash_table_lookup(pairing->by_key, name);
    if (!candidates) {
        candidates = g_new(Candidates, 1);
        for (Side side = 0; side < SIDE_COUNT; side++)
            candidates->sides[side] = g_array_new(false, false, sizeof(SideSum));
        g_hash_table_insert(pairing->by_key, g_steal_pointer(&name), candidates);
        g_ptr_array_add(pairing->all, candidates);
    }
    return candidates;
}

/* Sites that are not ranked come too, with no time: they tell an idle wait from one that is gone.
 */
static void add_sites(Pairing *pairing, Side side, const Report *report, const Report *other)
{
    g_autoptr(GHashTable) other_build_ids = build_ids_of(other->catalog);
    FOR_EACH (const Site, site, report->sites) {
        GArray *sums =
            find_candidates(pairing, report->catalog, site, other_build_ids)->sides[side];
        g_array_append_vals(sums, &(SideSum){site, site->rank ? site->tally : (Tally){0}, 1}, 1);
    }
}

static int compare_positions(const void *a, const void *b)
{
    return COMPARE(position_of(((const SideSum *)a)->site),
                   position_of(((const SideSum *)b)->site));
}

static void sum_by_position(GArray *sums)
{
    guint kept = 0;
    g_array_sort(sums, compare_positions);
    FOR_EACH_VALUE (SideSum, sum, sums) {
        if (kept && !compare_positions(sum_at(sums, kept - 1), sum))
            add_to_sum(sum_at(sums, kept - 1), &(SideSum){sum->site, sum->tally, 0});
        else
            *sum_at(sums, kept++) = *sum;
    }
    g_array_set_size(sums, kept);
}

static void add_match(GArray *matches, const SideSum *before, const SideSum *after)
{
    static const SideSum none;
    Match match = {{before ? *before : none, after ? *after : none}};
    if (match.sides[BEFORE].tally.samples || match.sides[AFTER].tally.samples)
        g_array_append_val(matches, match);
}

/* Sites with one mark are alike. NULL is like no other. */
typedef const void *(*Marker)(const Site *site);

static const void *mark_object(const Site *site)
{
    return site->object_count == 1 ? g_intern_string(site->sample->object) : NULL;
}

static const void *mark_call(const Site *site)
{
    return g_intern_string(site->sample->call);
}

static const void *mark_line(const Site *site)
{
    return GUINT_TO_POINTER(site->key.line);
}

/* From a mark to its SideSum; to NULL if several have it. */
static GHashTable *index_marks(const GArray *sums, Marker mark)
{
    GHashTable *index = g_hash_table_new(NULL, NULL);
    FOR_EACH_VALUE (SideSum, sum, sums) {
        void *key = (void *)mark(sum->site);
        g_hash_table_insert(index, key, key && !g_hash_table_contains(index, key) ? sum : NULL);
    }
    return index;
}

static void drop_paired(GArray *sums)
{
    guint kept = 0;
    FOR_EACH_VALUE (const SideSum, sum, sums) {
        if (sum->site)
            *sum_at(sums, kept++) = *sum;
    }
    g_array_set_size(sums, kept);
}

static void pair_alike(GArray *matches, Candidates *candidates, Marker mark)
{
    GArray *before = candidates->sides[BEFORE];
    g_autoptr(GHashTable) own = index_marks(before, mark);
    g_autoptr(GHashTable) others = index_marks(candidates->sides[AFTER], mark);
    for (guint i = before->len; i-- > 0;) {
        SideSum *sum = sum_at(before, i), *partner = g_hash_table_lookup(others, mark(sum->site));
        if (!partner || !g_hash_table_lookup(own, mark(sum->site)))
            continue;
        add_match(matches, sum, partner);
        sum->site = partner->site = NULL;
    }
    drop_paired(before);
    drop_paired(candidates->sides[AFTER]);
}

/* Whether every line of one side is among the other's, so that nothing seems to have moved. */
static bool lines_stayed(const Candidates *candidates)
{
    const GArray *before = candidates->sides[BEFORE];
    const GArray *after = candidates->sides[AFTER];
    g_autoptr(GHashTable) lines = index_marks(after, mark_line);
    guint found = 0;
    FOR_EACH_VALUE (const SideSum, sum, before)
        found += g_hash_table_lookup(lines, mark_line(sum->site)) != NULL;
    return found == MIN(before->len, after->len);
}

/* Lines that could be paired in more than one way become one row, which is then still right. */
static void pair_candidates(GArray *matches, Candidates *candidates)
{
    const GArray *before = candidates->sides[BEFORE];
    const GArray *after = candidates->sides[AFTER];
    for (Side side = 0; side < SIDE_COUNT; side++)
        sum_by_position(candidates->sides[side]);
    pair_alike(matches, candidates, mark_object);
    pair_alike(matches, candidates, mark_call);
    if (lines_stayed(candidates))
        pair_alike(matches, candidates, mark_line);
    if (!before->len || !after->len ||
        (before->len == after->len && sum_at(before, 0)->site->key.function)) {
        for (guint i = 0; i < MAX(before->len, after->len); i++)
            add_match(matches, before->len ? sum_at(before, i) : NULL,
                      after->len ? sum_at(after, i) : NULL);
        return;
    }
    SideSum sums[SIDE_COUNT] = {0};
    for (Side side = 0; side < SIDE_COUNT; side++) {
        for (guint i = 0; i < candidates->sides[side]->len; i++)
            add_to_sum(&sums[side], sum_at(candidates->sides[side], i));
    }
    add_match(matches, &sums[BEFORE], &sums[AFTER]);
}

GArray *matching_pair_sites(const Report *before, const Report *after)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func((GDestroyNotify)candidates_free);
    g_autoptr(GRegex) clone_suffix = g_regex_new(
        "(?: \\[clone [^]]*\\]|\\.(?:isra|constprop|part|lto_priv|llvm)\\.\\d+|\\.cold)+$", 0, 0,
        NULL);
    Pairing pairing = {by_key, all, clone_suffix};
    add_sites(&pairing, BEFORE, before, after);
    add_sites(&pairing, AFTER, after, before);
    GArray *matches = g_array_new(false, false, sizeof(Match));
    for (guint i = 0; i < all->len; i++)
        pair_candidates(matches, all->pdata[i]);
    return matches;
}
