#include "report/analysis/objects/starts.h"

/* A small program takes 1 ms to start and end, and an interpreter 10. Longer than this, a child has
 * work of its own, which its own rows show. */
#define BRIEF_NS (15 * NS_PER_MS)

static void starter_free(Starter *starter)
{
    g_array_unref(starter->commands);
    g_array_unref(starter->parts);
    g_free(starter);
}

static bool is_about_children(const Sample *sample)
{
    static const char *const calls[] = {"clone", "clone3", "fork", "vfork",
                                        "wait4", "waitid", NULL};
    const char *object = sample_object(sample);
    bool is_pipe = object ? g_str_has_prefix(object, "pipe:") : false;
    return (sample->call && g_strv_contains(calls, sample->call)) || sample->kind == KIND_CHILD ||
           ((is_pipe || sample->kind == KIND_PIPE) && !(object && object[0] == '/'));
}

/* One long wait among the short ones is for a child that is slow in its own right. */
static int64_t find_brief_time(const Cell *cell, const Catalog *catalog)
{
    int64_t interval_ns =
        catalog_run(catalog, catalog_process_of(catalog, cell->thread)->run)->interval_ns;
    int64_t longest_ns = 3 * MAX(BRIEF_NS, interval_ns);
    int64_t ns = cell->ns - (cell->longest_ns > longest_ns ? cell->longest_ns : 0);
    return ns > 0 && ns / MAX(cell->episodes, 1) <= longest_ns ? ns : 0;
}

static int compare_commands(const void *a, const void *b)
{
    const Started *first = a, *second = b;
    return COMPARE(!first->command, !second->command)
               ?: COMPARE(second->count, first->count) ?: g_strcmp0(first->command, second->command);
}

static int compare_starters(const void *a, const void *b)
{
    const Starter *first = *(Starter *const *)a, *second = *(Starter *const *)b;
    return COMPARE(second->ns, first->ns)
               ?: COMPARE(second->count, first->count) ?: g_strcmp0(first->label, second->label);
}

/* Those of one command are next to each other once they are sorted by its address. */
static int compare_addresses(const void *a, const void *b)
{
    return COMPARE((uintptr_t)((const Started *)a)->command,
                   (uintptr_t)((const Started *)b)->command);
}

static void summarise(Starter *starter, const Profile *profile)
{
    Started *commands = (Started *)(void *)starter->commands->data;
    guint kept = 0;
    g_array_sort(starter->commands, compare_addresses);
    starter->is_exact = commands[0].command;
    for (guint i = 0; i < starter->commands->len; i++) {
        starter->count += commands[i].count;
        if (kept && commands[kept - 1].command == commands[i].command)
            commands[kept - 1].count += commands[i].count;
        else
            commands[kept++] = commands[i];
    }
    g_array_sort(g_array_set_size(starter->commands, kept), compare_commands);
    int64_t ns = parts_sum(starter->parts);
    starter->ns = ratio(ns, starter->count) <= BRIEF_NS ? MIN(ns, profile->total.wall_ns) : 0;
}

GPtrArray *starters_new(const Selection *selection)
{
    GPtrArray *starters = g_ptr_array_new_with_free_func((GDestroyNotify)starter_free);
    g_autoptr(GHashTable) by_label = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_thread = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) starts = g_hash_table_get_keys(selection->profile->starts);
    for (const GList *at = starts; at; at = at->next) {
        const Start *start = at->data;
        const char *label = process_label(catalog_process_of(selection->catalog, start->thread));
        if (!selection->has_thread[start->thread])
            continue;
        Starter *starter = g_hash_table_lookup(by_label, label);
        if (!starter) {
            starter = g_new(Starter, 1);
            *starter = (Starter){label, g_array_new(false, false, sizeof(Started)),
                                 .parts = g_array_new(false, false, sizeof(Part))};
            g_ptr_array_add(starters, starter);
            g_hash_table_insert(by_label, (void *)label, starter);
        }
        g_hash_table_insert(by_thread, GUINT_TO_POINTER(start->thread), starter);
        g_array_append_vals(starter->commands, &(Started){start->command, start->count}, 1);
    }
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        Starter *starter = g_hash_table_lookup(by_thread, GUINT_TO_POINTER(entry->cell->thread));
        Part part = {entry->cell, entry->sample, 0};
        if (starter && is_about_children(entry->sample))
            part.ns = find_brief_time(entry->cell, selection->catalog);
        if (part.ns)
            g_array_append_val(starter->parts, part);
    }
    FOR_EACH (Starter, starter, starters)
        summarise(starter, selection->profile);
    g_ptr_array_sort(starters, compare_starters);
    return starters;
}

Sums *scripts_sum(const GArray *parts)
{
    Sums *scripts = sums_new();
    FOR_EACH_VALUE (const Part, part, parts) {
        if (part->sample->script)
            sums_add(scripts, part->sample->script, NULL, part->ns);
    }
    return scripts;
}
