#include "report/analysis/subject.h"

#include "profile/key.h"
#include "report/analysis/budget.h"

DEFINE_KEY(site, SiteKey, standing)

static void add_part(GArray *parts, const Entry *entry, int64_t ns)
{
    if (ns > 0)
        g_array_append_vals(parts, &(Part){entry->cell, entry->sample, ns}, 1);
}

static int64_t sum_parts(const GArray *parts)
{
    int64_t ns = 0;
    FOR_EACH_VALUE (const Part, part, parts)
        ns += part->ns;
    return ns;
}

static void scale_parts(Subject *subject, double ns)
{
    double scale = ratio(ns, sum_parts(subject->parts));
    FOR_EACH_VALUE (Part, part, subject->parts)
        part->ns = (int64_t)(scale * (double)part->ns);
}

static int64_t weigh_held(const Cell *cell)
{
    return (int64_t)((double)cell->held_ns * ratio(cell->ns, cell->raw_ns));
}

/* What its holders did; or, if they are not known, all that its takers did. */
static void take_lock(Subject *subject, const Selection *selection)
{
    const Limit *limit = subject->limit;
    double busy_ns = limit->busy_share * (double)limit->stage->present_ns;
    for (int is_known = 1; is_known >= 0; is_known--) {
        g_array_set_size(subject->parts, 0);
        FOR_EACH_VALUE (const Entry, entry, selection->entries) {
            bool is_busy = entry_is_busy(entry) || entry_is_asking(entry) ||
                           (limit->is_held_for_input && entry->sample->wait_class == CLASS_IO);
            if (g_hash_table_contains(limit->takers, &limit->stages->members[entry->cell->thread]))
                add_part(subject->parts, entry,
                         is_known ? weigh_held(entry->cell) : is_busy * entry->cell->ns);
        }
        subject->is_holder = is_known;
        if (is_known && (double)sum_parts(subject->parts) > busy_ns / 3)
            break;
    }
    if (!subject->is_holder)
        scale_parts(subject, busy_ns);
}

static void take_stage(Subject *subject, const Selection *selection)
{
    const Stage *stage = subject->stage;
    bool by_path = budget_exists(selection->profile);
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        if (subject->limit->stages->members[entry->cell->thread].stage == stage)
            add_part(subject->parts, entry,
                     by_path ? entry->cell->budget_ns : entry_is_busy(entry) * entry->cell->ns);
    }
    if (!by_path)
        scale_parts(subject, stage_load_ns(stage));
}

static GArray *list_parts(const Selection *selection)
{
    GArray *parts = g_array_new(false, false, sizeof(Part));
    if (budget_exists(selection->profile) && !filter_narrows(selection->filter)) {
        FOR_EACH_VALUE (const Entry, entry, selection->entries)
            add_part(parts, entry, entry->cell->budget_ns);
        return parts;
    }
    FOR_EACH (const Entry, entry, selection->ranked_entries)
        add_part(parts, entry, entry->awaits_work ? 0 : entry->cell->ns);
    return parts;
}

static const char *name_of(const Catalog *catalog, const Part *part, bool by_command)
{
    const ProcessInfo *process = catalog_process_of(catalog, part->cell->thread);
    return by_command ? process->command : process_label(process);
}

static Sum find_largest(const Catalog *catalog, const GArray *parts, bool by_command)
{
    g_autoptr(Sums) names = sums_new();
    FOR_EACH_VALUE (const Part, part, parts)
        sums_add(names, name_of(catalog, part, by_command), NULL, part->ns);
    return sums_count(names) ? *sums_largest(names) : (Sum){0};
}

/* Of a build's many compilers, none may matter by itself. */
static void take_largest_label(Subject *subject, const Selection *selection)
{
    const Catalog *catalog = selection->catalog;
    g_autoptr(GArray) parts = list_parts(selection);
    Sum label = find_largest(catalog, parts, false), command = find_largest(catalog, parts, true);
    bool by_command = command.ns > 2 * label.ns;
    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    subject->label = by_command ? command.key : label.key;
    FOR_EACH_VALUE (const Part, part, parts) {
        if (name_of(catalog, part, by_command) != subject->label)
            continue;
        g_array_append_vals(subject->parts, part, 1);
        g_hash_table_add(processes, (void *)catalog_process_of(catalog, part->cell->thread));
    }
    subject->runs = by_command ? g_hash_table_size(processes) : 0;
    subject->threads = ratio(sum_parts(subject->parts), selection->profile->total.wall_ns);
    if (sum_parts(subject->parts) > selection->profile->total.wall_ns)
        scale_parts(subject, (double)selection->profile->total.wall_ns);
}

const Note *subject_find_timeout(const Catalog *catalog)
{
    for (uint32_t id = 1; id <= catalog_count(catalog, TABLE_NOTES); id++) {
        if (g_str_equal(catalog_note(catalog, id)->topic, NOTE_TIMED_OUT))
            return catalog_note(catalog, id);
    }
    return NULL;
}

static bool has_hung(const Profile *profile)
{
    FOR_EACH (const Deadlock, deadlock, profile->deadlocks) {
        if (deadlock->is_reported)
            return true;
    }
    return subject_find_timeout(profile->catalog);
}

Subject *subject_find(const Selection *selection)
{
    Limit *limit = limit_find(selection);
    g_autoptr(Subject) subject = g_new(Subject, 1);
    *subject = (Subject){selection->catalog, .parts = g_array_new(false, false, sizeof(Part)),
                         .limit = limit, .has_hung = has_hung(selection->profile)};
    take_largest_label(subject, selection);
    if (subject->label && budget_exists(selection->profile) && !filter_narrows(selection->filter))
        subject->route = route_find(selection->profile, subject->label);
    /* The server may also be the command's own, and have its time for other reasons. */
    if (subject->route && 2 * subject->route->ns < sum_parts(subject->parts))
        g_clear_pointer(&subject->route, route_free);
    if (!subject->route && !subject->has_hung &&
        (limit_is_named(limit) || limit_is_tie(limit, selection->profile) ||
         (limit->kind != LIMIT_SPREAD && limit_has_full_pool(limit)))) {
        g_array_set_size(subject->parts, 0);
        subject->runs = 0;
        subject->threads = 0;
        subject->stage = limit->stage;
        subject->label = limit->stage->label;
        (limit->kind == LIMIT_LOCK ? take_lock : take_stage)(subject, selection);
    }
    subject->ns = sum_parts(subject->parts);
    return subject->parts->len ? g_steal_pointer(&subject) : NULL;
}

void subject_free(Subject *subject)
{
    g_array_unref(subject->parts);
    limit_free(subject->limit);
    g_clear_pointer(&subject->route, route_free);
    g_free(subject);
}

/* The same way of spending time: running, spinning, or one kind of wait. */
static const void *way_of(const Sample *sample)
{
    bool computes = sample->wait_class == CLASS_RUNNING && sample->kind != KIND_SPIN;
    return GSIZE_TO_POINTER(computes ? 0 : sample->kind * CLASS_COUNT + sample->wait_class + 1);
}

static Focus find_commonest_site(const Catalog *catalog, const GArray *parts)
{
    g_autoptr(GHashTable) keys = g_hash_table_new_full(site_hash, site_equal, g_free, NULL);
    g_autoptr(Sums) sites = sums_new();
    g_autoptr(Sums) samples = sums_new();
    FOR_EACH_VALUE (const Part, part, parts)
        sums_add(samples, part->sample, NULL, part->ns);
    g_autoptr(GList) sorted = sums_sorted(samples);
    for (const GList *at = sorted; at; at = at->next) {
        const Sum *each = at->data;
        SiteKey key = site_key(catalog, each->key);
        sums_add(sites, key_intern(keys, &key, sizeof key), each->key, each->ns);
    }
    const Sum *site = sums_largest(sites);
    const Sample *sample = site->example;
    return (Focus){sample, sample->site ? catalog_innermost_frame(catalog, sample->site) : NULL,
                   site->ns, true, NULL};
}

Focus subject_focus(const Subject *subject)
{
    g_autoptr(Sums) ways = sums_new();
    FOR_EACH_VALUE (const Part, part, subject->parts)
        sums_add(ways, way_of(part->sample), NULL, part->ns);
    const Sum *way = sums_largest(ways);
    g_autoptr(GArray) parts = g_array_new(false, false, sizeof(Part));
    FOR_EACH_VALUE (const Part, part, subject->parts) {
        if (way_of(part->sample) == way->key)
            g_array_append_vals(parts, part, 1);
    }
    Focus focus = find_commonest_site(subject->catalog, parts);
    if (way->key && 3 * focus.ns > way->ns)
        return focus;
    Rollup rollup = rollup_find(subject->catalog, parts);
    /* An optimiser blurs lines, but a language's own stand for what they call. */
    Rollup line = rollup.frame && rollup.frame->language
                      ? rollup_find_line(subject->catalog, parts, rollup)
                      : (Rollup){0};
    if (line.frame)
        return (Focus){focus.sample, line.frame, line.ns, true, NULL};
    if (rollup.frame)
        return (Focus){focus.sample, rollup.frame, rollup.ns, false, NULL};
    g_autoptr(Sums) modules = sums_new();
    FOR_EACH_VALUE (const Part, part, parts) {
        uint32_t module = catalog_innermost_frame(subject->catalog, part->sample->site)->module;
        sums_add(modules, module ? catalog_module(subject->catalog, module) : NULL, NULL, part->ns);
    }
    const Sum *module = sums_largest(modules);
    bool explains = module->key && 2 * module->ns > way->ns;
    return (Focus){focus.sample, NULL, explains ? module->ns : way->ns, false,
                   explains ? module->key : NULL};
}
