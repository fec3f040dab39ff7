#include "report/analysis/selection.h"

#include "profile/object.h"
#include "report/analysis/matcher.h"
#include "report/analysis/pattern.h"

static bool has_number(const GArray *numbers, int number)
{
    for (guint i = 0; numbers && i < numbers->len; i++) {
        if (g_array_index(numbers, int, i) == number)
            return true;
    }
    return false;
}

static bool filter_has_thread(const Filter *filter, const Catalog *catalog, uint32_t thread)
{
    const ThreadInfo *info = catalog_thread(catalog, thread);
    for (guint i = 0; filter->thread_names && i < filter->thread_names->len; i++) {
        if (pattern_matches(filter->thread_names->pdata[i], info->name, PATTERN_ANYWHERE))
            return true;
    }
    return (!filter->thread_names && !filter->tids) || has_number(filter->tids, info->tid) ||
           has_number(filter->pids, catalog_process(catalog, info->process)->pid);
}

bool filter_splits_threads(const Filter *filter)
{
    return filter->classes || filter->focus || filter->ignore || filter->objects;
}

bool filter_narrows(const Filter *filter)
{
    return filter->thread_names || filter->tids || filter_splits_threads(filter);
}

void filter_clear(Filter *filter)
{
    g_clear_pointer(&filter->thread_names, g_ptr_array_unref);
    g_clear_pointer(&filter->tids, g_array_unref);
    g_clear_pointer(&filter->pids, g_array_unref);
    g_clear_pointer(&filter->focus, g_ptr_array_unref);
    g_clear_pointer(&filter->ignore, g_ptr_array_unref);
    g_clear_pointer(&filter->objects, g_ptr_array_unref);
}

/* In full, or as the listing shortens it. */
static bool matches_object(const Filter *filter, const Catalog *catalog, const char *name)
{
    const char *shown = name ? object_shorten(name, catalog_run(catalog, 1)->folder) : NULL;
    for (guint i = 0; name && i < filter->objects->len; i++) {
        if (pattern_matches(filter->objects->pdata[i], name, PATTERN_ANYWHERE) ||
            (shown != name && pattern_matches(filter->objects->pdata[i], shown, PATTERN_ANYWHERE)))
            return true;
    }
    return false;
}

static bool has_object(const Filter *filter, const Catalog *catalog, const Sample *sample)
{
    return !filter->objects || matches_object(filter, catalog, sample_object(sample)) ||
           matches_object(filter, catalog, sample->script);
}

static bool passes(const Filter *filter, Matcher *focus, Matcher *ignore, const Sample *sample)
{
    return (!filter->classes || filter->classes >> sample->wait_class & 1) &&
           (!filter->focus || matcher_find(focus, sample->stack) >= 0) &&
           (!filter->ignore || matcher_find(ignore, sample->stack) < 0);
}

static void select_entries(Selection *selection)
{
    const Catalog *catalog = selection->catalog;
    const Filter *filter = selection->filter;
    g_autofree Matcher *focus = matcher_new(catalog, filter->focus);
    g_autofree Matcher *ignore = matcher_new(catalog, filter->ignore);
    g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
    int64_t tasks_ns = 0;
    FOR_EACH (const Cell, cell, selection->profile->cells) {
        const Sample *sample = catalog_sample(catalog, cell->sample);
        if (!selection->has_thread[cell->thread] || !(cell->samples || cell->ns) ||
            !passes(filter, focus, ignore, sample) || !has_object(filter, catalog, sample))
            continue;
        /* By the kernel's ids, so that exec does not count as one more. */
        const ProcessInfo *process = catalog_process_of(catalog, cell->thread);
        size_t run = (size_t)process->run << 32;
        g_hash_table_add(processes, GSIZE_TO_POINTER(run + process->pid));
        const ThreadInfo *thread = catalog_thread(catalog, cell->thread);
        if (thread->tasks)
            tasks_ns += cell->ns;
        else if (!thread_is_stand_in(thread))
            g_hash_table_add(tids, GSIZE_TO_POINTER(run + thread->tid));
        Standing standing = idle_judge(selection->profile, cell);
        Entry entry = {cell, sample, standing, .idle = standing >= STANDING_NOT_RUN};
        g_array_append_val(selection->entries, entry);
    }
    selection->thread_count = g_hash_table_size(tids);
    selection->task_count = (guint)(ratio(tasks_ns, selection->profile->total.wall_ns) + 0.5);
    selection->process_count = g_hash_table_size(processes);
}

/* A hang does not run either. So nothing is folded away if all that would remain is timers and
 * waits for events, with no more work between them than waking up takes. */
static bool has_activity(const Selection *selection)
{
    int64_t active_ns = 0;
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        if (entry->standing == STANDING_RANKED && !idle_is_timer_or_event(entry->sample))
            active_ns += entry->cell->ns;
    }
    return (double)active_ns > IDLE_LEAST_ACTIVE * (double)selection->profile->total.wall_ns;
}

static void rank_entries(Selection *selection, bool idle, bool joins)
{
    FOR_EACH_VALUE (Entry, entry, selection->entries) {
        bool is_parked = entry->standing == STANDING_KNOWN_IDLE && idle_is_parking(entry->sample);
        bool is_wanted = idle || (selection->nothing_active && !is_parked);
        if (entry->standing == STANDING_JOIN ? joins : is_wanted && entry->idle)
            entry->standing = STANDING_RANKED;
        if (entry->standing != STANDING_RANKED)
            continue;
        g_ptr_array_add(selection->ranked_entries, entry);
        tally_add(&selection->ranked, entry->cell);
        tally_add(&selection->classes[entry->sample->wait_class], entry->cell);
    }
}

/* It is what matters after all, if others wait for it in turn. */
static bool may_await_work(const Entry *entry)
{
    const Cell *cell = entry->cell;
    return (entry->idle ||
            (idle_is_timer_or_event(entry->sample) && entry->sample->wait_class != CLASS_SLEEP)) &&
           2 * MAX(cell->held_ns, cell->budget_ns) <= cell->ns;
}

static void mark_waits_for_work(Selection *selection)
{
    int64_t other_ns = 0;
    FOR_EACH (const Entry, entry, selection->ranked_entries)
        other_ns += may_await_work(entry) ? 0 : entry->cell->ns;
    if (selection->filter->idle ||
        (double)other_ns <= IDLE_LEAST_ACTIVE * (double)selection->profile->total.wall_ns)
        return;
    FOR_EACH (Entry, entry, selection->ranked_entries)
        entry->awaits_work = may_await_work(entry);
}

static void measure_whole(Selection *selection)
{
    const Profile *profile = selection->profile;
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) ranked = g_hash_table_new(NULL, NULL);
    FOR_EACH (const Entry, entry, selection->ranked_entries) {
        g_hash_table_add(threads, GUINT_TO_POINTER(entry->cell->thread));
        g_hash_table_add(ranked, (void *)entry->cell);
    }
    selection->whole_thread_count = g_hash_table_size(threads);
    FOR_EACH (const Cell, cell, profile->cells) {
        if (!g_hash_table_contains(threads, GUINT_TO_POINTER(cell->thread)))
            continue;
        Standing standing = idle_judge(profile, cell);
        if (standing == STANDING_RANKED || selection->filter->idle ||
            g_hash_table_contains(ranked, cell) ||
            (standing == STANDING_JOIN && selection->whole_thread_count == 1))
            tally_add(&selection->whole, cell);
    }
}

Selection *selection_new(const Profile *profile, const Filter *filter)
{
    return selection_new_with(profile, filter, NULL);
}

Selection *selection_new_with(const Profile *profile, const Filter *filter, const bool *named)
{
    Selection *selection = g_new0(Selection, 1);
    selection->profile = profile;
    selection->catalog = profile->catalog;
    selection->filter = filter;
    selection->entries = g_array_new(false, false, sizeof(Entry));
    selection->ranked_entries = g_ptr_array_new();
    selection->has_thread = g_new0(bool, profile->threads->len);
    for (uint32_t thread = 1; thread < profile->threads->len; thread++)
        selection->has_thread[thread] =
            (named && named[thread]) || filter_has_thread(filter, profile->catalog, thread);
    select_entries(selection);
    selection->nothing_active = !has_activity(selection);
    rank_entries(selection, filter->idle, filter->idle || filter->classes & 1U << CLASS_JOIN);
    if (!selection->ranked.samples)
        rank_entries(selection, true, true);
    mark_waits_for_work(selection);
    measure_whole(selection);
    return selection;
}

void selection_free(Selection *selection)
{
    g_array_unref(selection->entries);
    g_ptr_array_unref(selection->ranked_entries);
    g_free(selection->has_thread);
    g_free(selection);
}

int64_t selection_ranked_ns(const Selection *selection, bool (*counts)(const Sample *sample))
{
    int64_t ns = 0;
    FOR_EACH (const Entry, entry, selection->ranked_entries)
        ns += counts(entry->sample) ? entry->cell->ns : 0;
    return ns;
}

double selection_queued_share(const Selection *selection)
{
    Usage sum = {0};
    for (uint32_t thread = 1; thread < selection->profile->threads->len; thread++) {
        if (selection->has_thread[thread])
            usage_add(&sum, &profile_thread(selection->profile, thread)->usage);
    }
    return ratio(sum.queued_ns, sum.queued_ns + sum.cpu_ns);
}

void filter_add_patterns(GString *text, const char *label, const GPtrArray *patterns)
{
    for (guint i = 0; patterns && i < patterns->len; i++)
        g_string_append_printf(text, "%s %s", label, g_regex_get_pattern(patterns->pdata[i]));
}
