#include "report/analysis/sites.h"

#include "profile/key.h"
#include "report/analysis/symbols.h"

#include <math.h>

DEFINE_KEY(site, SiteKey, standing)

SiteKey site_key(const Catalog *catalog, const Sample *sample)
{
    const Frame *frame = catalog_innermost_frame(catalog, sample->site);
    bool running = sample->wait_class == CLASS_RUNNING;
    return (SiteKey){
        .kind = sample->kind,
        .function = frame->function,
        .file = frame->file,
        .offset = running ? frame->entry : frame->offset,
        .module = frame->module,
        /* An optimiser blurs lines, but a language's own stand for what they call. */
        .line = running && !frame->language ? 0 : frame->line,
        .wait_class = sample->wait_class,
        .absence = sample->site ? 0 : sample->end,
    };
}

static void site_free(Site *site)
{
    g_ptr_array_unref(site->entries);
    g_ptr_array_unref(site->holders);
    g_free(site);
}

static const Entry *site_entry(const Site *site, guint index)
{
    return site->entries->pdata[index];
}

static const void *line_of(const Catalog *catalog, const Sample *sample)
{
    return GUINT_TO_POINTER(catalog_innermost_frame(catalog, sample->site)->line);
}

static const Sample *find_typical(const Site *site, const Catalog *catalog, const void *line,
                                  const char *object)
{
    g_autoptr(Sums) samples = sums_new();
    for (int strict = 1; strict >= 0 && !sums_count(samples); strict--) {
        for (guint i = 0; i < site->entries->len; i++) {
            const Entry *entry = site_entry(site, i);
            if (line_of(catalog, entry->sample) == line &&
                (!strict || entry->sample->object == object))
                sums_add(samples, entry->sample, NULL, entry->cell->ns);
        }
    }
    return sums_largest(samples)->key;
}

static void find_processes(Site *site, const Catalog *catalog)
{
    g_autoptr(Sums) labels = sums_new();
    g_autoptr(Sums) commands = sums_new();
    FOR_EACH (const Entry, entry, site->entries) {
        const ProcessInfo *process = catalog_process_of(catalog, entry->cell->thread);
        sums_add(labels, process_label(process), NULL, entry->cell->ns);
        sums_add(commands, process->command, NULL, entry->cell->ns);
    }
    site->label = sums_largest(labels)->key;
    site->label_share =
        sums_count(labels) == 1 ? 1 : ratio(sums_largest(labels)->ns, site->tally.ns);
    site->command = sums_largest(commands)->key;
    site->command_share = ratio(sums_largest(commands)->ns, site->tally.ns);
}

static void summarise(Site *site, const Selection *selection)
{
    const Catalog *catalog = selection->catalog;
    g_autoptr(Sums) lines = sums_new();
    g_autoptr(Sums) objects = sums_new();
    g_autoptr(Sums) states = sums_new();
    g_autoptr(Sums) names = sums_new();
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    int64_t awaiting_ns = 0, weighed_ns = 0;
    site->idle = true;
    for (guint i = 0; i < site->entries->len; i++) {
        const Entry *entry = site_entry(site, i);
        const Cell *cell = entry->cell;
        tally_add(&site->tally, cell);
        site->idle &= entry->idle;
        awaiting_ns += entry->awaits_work ? cell->ns : 0;
        site->has_uncounted_objects |= g_strcmp0(entry->sample->object, MANY_OBJECTS) == 0;
        site->episodes += cell->episodes;
        site->longest_ns = MAX(site->longest_ns, cell->longest_ns);
        sums_add(lines, line_of(catalog, entry->sample), NULL, cell->ns);
        sums_add(objects, entry->sample->object, NULL, cell->ns);
        sums_add(states, GINT_TO_POINTER(entry->sample->state), NULL, cell->ns);
        sums_add(names, catalog_thread(catalog, cell->thread)->name, NULL, cell->ns);
        /* Tasks that were chosen at random change seats, so their number is an average. */
        if (catalog_thread(catalog, cell->thread)->tasks > 1)
            weighed_ns += cell->ns;
        else
            g_hash_table_add(threads, GUINT_TO_POINTER(cell->thread));
    }
    site->awaits_work = 2 * awaiting_ns > site->tally.ns;
    find_processes(site, catalog);
    site->sample =
        find_typical(site, catalog, sums_largest(lines)->key, sums_largest(objects)->key);
    site->state = (char)GPOINTER_TO_INT(sums_largest(states)->key);
    site->object_count = sums_count(objects) - g_hash_table_contains(objects, NULL);
    site->thread_name = sums_largest(names)->key;
    site->has_other_names = sums_count(names) > 1;
    site->thread_count = g_hash_table_size(threads) +
                         (guint)ceil(ratio(weighed_ns, selection->profile->total.wall_ns));
    if (site->key.standing == STANDING_RANKED)
        site->share = tally_share(&site->tally, &selection->ranked, selection->profile);
}

/* Where everything is idle, a wait that may be a hang comes before a timer of the same size. */
static int compare_sites(const void *a, const void *b)
{
    const Site *first = *(Site *const *)a;
    const Site *second = *(Site *const *)b;
    bool first_ranked = first->key.standing == STANDING_RANKED;
    if (first_ranked != (second->key.standing == STANDING_RANKED))
        return first_ranked ? -1 : 1;
    if (first->tally.ns != second->tally.ns)
        return COMPARE(second->tally.ns, first->tally.ns);
    return first->idle - second->idle ?: first->key.wait_class - second->key.wait_class;
}

GPtrArray *sites_new(const Selection *selection)
{
    GPtrArray *sites = g_ptr_array_new_with_free_func((GDestroyNotify)site_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new(site_hash, site_equal);
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        Site wanted = {.key = site_key(selection->catalog, entry->sample)};
        wanted.key.standing = entry->standing;
        Site *site = key_find_row(by_key, sites, &wanted, sizeof wanted);
        if (!site->entries) {
            site->entries = g_ptr_array_new();
            site->holders = g_ptr_array_new_with_free_func(g_free);
        }
        g_ptr_array_add(site->entries, (void *)entry);
    }
    FOR_EACH (Site, site, sites)
        summarise(site, selection);
    g_ptr_array_sort(sites, compare_sites);
    unsigned rank = 0;
    for (int awaits_work = 0; awaits_work <= 1; awaits_work++) {
        FOR_EACH (Site, site, sites) {
            if (site->key.standing == STANDING_RANKED && site->awaits_work == awaits_work)
                site->rank = ++rank;
        }
    }
    return sites;
}

bool site_is_unbroken(const Site *site)
{
    enum {
        LEAST_SAMPLES = 5
    };
    return site->key.wait_class != CLASS_RUNNING && site->episodes == site->thread_count &&
           site->tally.samples >= LEAST_SAMPLES * site->episodes &&
           (double)site->tally.ns >= 0.8 * (double)site->longest_ns * (double)site->episodes;
}

uint32_t site_next_caller(const Catalog *catalog, uint32_t stack, bool keep_runtime)
{
    bool any_named = symbol_find_named(catalog, stack);
    for (; stack; stack = catalog_stack(catalog, stack)->parent) {
        const Frame *frame = catalog_innermost_frame(catalog, stack);
        if (frame_is_signal(frame))
            break;
        if (frame->flags & FRAME_RUNTIME
                ? keep_runtime && frame->function && frame->function[0] != '_'
                : frame->function || !any_named)
            break;
    }
    return stack;
}

uint32_t site_find_interrupted(const Catalog *catalog, uint32_t stack)
{
    uint32_t outermost = 0;
    if (!frame_is_signal(catalog_innermost_frame(catalog, stack)))
        return 0;
    while ((stack = catalog_stack(catalog, stack)->parent)) {
        const Frame *frame = catalog_innermost_frame(catalog, stack);
        if (!(frame->flags & FRAME_RUNTIME) || frame_is_signal(frame))
            return outermost;
        outermost = stack;
    }
    return 0;
}

uint32_t site_caller_after(const Catalog *catalog, uint32_t shown, bool keep_runtime)
{
    return site_find_interrupted(catalog, shown)
               ?: site_next_caller(catalog, catalog_stack(catalog, shown)->parent, keep_runtime);
}

uint32_t site_find_callers(const Site *site, const Catalog *catalog, unsigned depth, double *share,
                           guint *other_paths)
{
    g_autoptr(Sums) paths = sums_new();
    bool keep_runtime = catalog_innermost_frame(catalog, site->sample->site)->flags & FRAME_RUNTIME;
    for (guint i = 0; i < site->entries->len; i++) {
        const Entry *entry = site_entry(site, i);
        uint32_t callers = catalog_stack(catalog, entry->sample->site)->parent;
        uint64_t path = 0;
        uint32_t at = site_next_caller(catalog, callers, keep_runtime);
        for (unsigned shown = 0; at && shown < depth; shown++) {
            const Frame *frame = catalog_innermost_frame(catalog, at);
            uint64_t step[] = {path, (uintptr_t)frame->function, frame->line, frame->offset};
            path = (path << 32) + key_hash(step, sizeof step);
            at = site_caller_after(catalog, at, keep_runtime);
        }
        sums_add(paths, GSIZE_TO_POINTER(path), GUINT_TO_POINTER(callers), entry->cell->ns);
    }
    const Sum *commonest = sums_largest(paths);
    *share = ratio(commonest->ns, site->tally.ns);
    *other_paths = sums_count(paths) - 1;
    return GPOINTER_TO_UINT(commonest->example);
}
