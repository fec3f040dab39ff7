#include "profile/recording/sequel.h"

#include "profile/recording/fields.h"
#include "profile/wall_clock.h"

void sequel_clear(Sequel *sequel)
{
    g_clear_pointer(&sequel->live, g_hash_table_unref);
    g_clear_pointer(&sequel->leftover, g_hash_table_unref);
}

/* Another sampler's pieces go on from there too, if it began after the last had ended. */
static bool goes_on(const Sequel *sequel, const RunInfo *before, const RunInfo *run,
                    int64_t *shift_ns)
{
    int64_t before_us, start_us;
    if (!run->series || !before->series || g_strcmp0(before->host, run->host) != 0 ||
        g_strcmp0(before->command, run->command) != 0 || before->rank != run->rank ||
        !wall_clock_start(before, &before_us) || !wall_clock_start(run, &start_us) ||
        start_us < before_us || start_us - before_us > RECORDING_MAX_NS / NS_PER_US)
        return false;
    *shift_ns = (start_us - before_us) * NS_PER_US;
    return *shift_ns >= (run->series == sequel->series ? sequel->shift_ns : sequel->end_ns);
}

static uint32_t add_run(Sequel *sequel, Catalog *catalog, const RunInfo *run)
{
    int64_t shift_ns;
    g_clear_pointer(&sequel->leftover, g_hash_table_unref);
    if (!goes_on(sequel, catalog_run(catalog, sequel->run), run, &shift_ns)) {
        sequel_clear(sequel);
        *sequel = (Sequel){catalog_add_run(catalog, run), run->series,
                           .live = g_hash_table_new(NULL, NULL)};
        return sequel->run;
    }
    sequel->series = run->series;
    sequel->shift_ns = shift_ns;
    sequel->leftover = g_hash_table_new(NULL, NULL);
    GHashTableIter live;
    g_hash_table_iter_init(&live, sequel->live);
    for (void *id; g_hash_table_iter_next(&live, &id, NULL);)
        g_hash_table_insert(sequel->leftover,
                            GINT_TO_POINTER(catalog_thread(catalog, GPOINTER_TO_UINT(id))->tid),
                            id);
    return sequel->run;
}

/* Id 0 if there is none. */
static uint32_t find_leftover(const Sequel *sequel, int tid)
{
    return sequel->leftover
               ? GPOINTER_TO_UINT(g_hash_table_lookup(sequel->leftover, GINT_TO_POINTER(tid)))
               : 0;
}

uint32_t sequel_add(Sequel *sequel, Catalog *catalog, CatalogTable table, CatalogEntry *entry)
{
    if (table == TABLE_RUNS)
        return add_run(sequel, catalog, &entry->run);
    if (table == TABLE_PROCESSES) {
        uint32_t id = catalog_thread(catalog, find_leftover(sequel, entry->process.pid))->process;
        if (g_strcmp0(catalog_process(catalog, id)->command, entry->process.command) == 0)
            return id;
    } else if (table == TABLE_THREADS) {
        uint32_t id = find_leftover(sequel, entry->thread.tid);
        if (catalog_thread(catalog, id)->process == entry->thread.process)
            return id;
        entry->thread.started_ns += sequel->shift_ns;
    }
    return catalog_add(catalog, table, entry);
}

bool sequel_add_pause(Sequel *sequel, Pause *pause, GArray *changes)
{
    pause->time_ns += sequel->shift_ns;
    if (pause->time_ns <= sequel->end_ns)
        return false;
    sequel->end_ns = pause->time_ns;
    /* A file's first pause lists every thread. */
    g_autoptr(GHashTable) before = sequel->leftover ? g_steal_pointer(&sequel->live) : NULL;
    sequel->live = sequel->live ?: g_hash_table_new(NULL, NULL);
    g_clear_pointer(&sequel->leftover, g_hash_table_unref);
    FOR_EACH_VALUE (const Change, change, changes) {
        if (change->sample)
            g_hash_table_add(sequel->live, GUINT_TO_POINTER(change->thread));
        else
            g_hash_table_remove(sequel->live, GUINT_TO_POINTER(change->thread));
    }
    g_autoptr(GList) earlier = before ? g_hash_table_get_keys(before) : NULL;
    for (const GList *each = earlier; each; each = each->next) {
        if (!g_hash_table_contains(sequel->live, each->data))
            g_array_append_vals(changes, &(Change){.thread = GPOINTER_TO_UINT(each->data)}, 1);
    }
    return true;
}
