#include "report/views/pools.h"

#include "report/names.h"

GArray *pools_sum_threads(const Selection *selection)
{
    GArray *sums = g_array_new(false, true, sizeof(ThreadSum));
    g_array_set_size(sums, catalog_count(selection->catalog, TABLE_THREADS) + 1);
    for (guint i = 0; i < selection->entries->len; i++) {
        const Entry *entry = selection_entry(selection, i);
        uint32_t thread = entry->cell->thread;
        const ThreadTotals *totals = profile_thread(selection->profile, thread);
        ThreadSum *sum = &g_array_index(sums, ThreadSum, thread);
        sum->thread = thread;
        sum->samples += entry->cell->samples;
        sum->class_ns[entry->sample->wait_class] += entry->cell->ns;
        sum->active_ns += entry->standing == STANDING_RANKED ? entry->cell->ns : 0;
        sum->observed_ns = totals->observed_ns;
        sum->age_ns =
            MAX(totals->last_seen_ns - catalog_thread(selection->catalog, thread)->started_ns,
                totals->observed_ns);
        sum->usage = totals->usage;
    }
    return sums;
}

/* The outermost frame that is not the runtime's. */
static const Frame *find_entry_frame(const Catalog *catalog, const Sample *sample)
{
    const Frame *outermost = NULL;
    for (uint32_t at = sample->stack; at; at = catalog_stack(catalog, at)->parent) {
        const Frame *frame = catalog_innermost_frame(catalog, at);
        outermost = frame->flags & FRAME_RUNTIME ? outermost : frame;
    }
    return sample->end == STACK_COMPLETE ? outermost : NULL;
}

/* By thread id. Each is taken from the thread's longest sample that has one. */
static const Frame **find_entry_frames(const Selection *selection, guint threads)
{
    const Frame **frames = g_new0(const Frame *, threads);
    g_autofree int64_t *longest_ns = g_new0(int64_t, threads);
    for (guint i = 0; i < selection->entries->len; i++) {
        const Entry *entry = selection_entry(selection, i);
        uint32_t thread = entry->cell->thread;
        const Frame *frame = entry->cell->ns > longest_ns[thread]
                                 ? find_entry_frame(selection->catalog, entry->sample)
                                 : NULL;
        if (frame) {
            frames[thread] = frame;
            longest_ns[thread] = entry->cell->ns;
        }
    }
    return frames;
}

static void pool_free(Pool *pool)
{
    g_free(pool->name);
    g_array_unref(pool->members);
    g_ptr_array_unref(pool->entries);
    g_free(pool);
}

static void add_member(Pool *pool, const ThreadSum *member)
{
    ThreadSum *sum = &pool->sum;
    g_array_append_vals(pool->members, member, 1);
    sum->thread = sum->thread ? sum->thread : member->thread;
    sum->samples += member->samples;
    for (WaitClass each = 0; each < CLASS_COUNT; each++)
        sum->class_ns[each] += member->class_ns[each];
    sum->active_ns += member->active_ns;
    sum->age_ns = MAX(sum->age_ns, member->age_ns);
    sum->observed_ns += member->observed_ns;
    usage_add(&sum->usage, &member->usage);
}

/* A thread with no known entry function joins the first pool of its name. */
static Pool *find_pool(GPtrArray *pools, GHashTable *by_key, const Catalog *catalog,
                       uint32_t thread, const Frame *entry_frame)
{
    const char *command = catalog_process_of(catalog, thread)->command;
    g_autofree char *name = name_pool(catalog_thread(catalog, thread)->name);
    g_autofree char *function = entry_frame ? name_function(catalog, entry_frame) : g_strdup("");
    g_autofree char *by_name = g_strdup_printf("%s\n%s\n", command, name);
    g_autofree char *key = g_strconcat(by_name, function, NULL);
    Pool *pool = g_hash_table_lookup(by_key, key);
    if (pool)
        return pool;
    pool = g_new(Pool, 1);
    *pool = (Pool){.name = g_steal_pointer(&name),
                   .command = command,
                   .entry_frame = entry_frame,
                   .members = g_array_new(false, false, sizeof(ThreadSum)),
                   .entries = g_ptr_array_new()};
    g_ptr_array_add(pools, pool);
    g_hash_table_insert(by_key, g_steal_pointer(&key), pool);
    if (!g_hash_table_contains(by_key, by_name))
        g_hash_table_insert(by_key, g_steal_pointer(&by_name), pool);
    return pool;
}

static int compare_pools(const void *a, const void *b)
{
    const ThreadSum *first = &(*(Pool *const *)a)->sum;
    const ThreadSum *second = &(*(Pool *const *)b)->sum;
    if (first->active_ns != second->active_ns)
        return first->active_ns < second->active_ns ? 1 : -1;
    return (first->observed_ns < second->observed_ns) - (first->observed_ns > second->observed_ns);
}

GPtrArray *pools_new(const Selection *selection)
{
    const Catalog *catalog = selection->catalog;
    GPtrArray *pools = g_ptr_array_new_with_free_func((GDestroyNotify)pool_free);
    g_autoptr(GArray) sums = pools_sum_threads(selection);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree const Frame **entry_frames = find_entry_frames(selection, sums->len);
    g_autofree Pool **pool_of = g_new0(Pool *, sums->len);
    for (int known = 1; known >= 0; known--) {
        for (uint32_t thread = 1; thread < sums->len; thread++) {
            const ThreadSum *sum = &g_array_index(sums, ThreadSum, thread);
            if (!sum->samples || (entry_frames[thread] != NULL) != known)
                continue;
            pool_of[thread] = find_pool(pools, by_key, catalog, thread, entry_frames[thread]);
            add_member(pool_of[thread], sum);
        }
    }
    for (guint i = 0; i < selection->entries->len; i++) {
        const Entry *entry = selection_entry(selection, i);
        g_ptr_array_add(pool_of[entry->cell->thread]->entries, (void *)entry);
    }
    for (guint i = 0; i < pools->len; i++) {
        Pool *pool = pools->pdata[i];
        if (pool->members->len > 1)
            continue;
        g_free(pool->name);
        pool->name = g_strdup(catalog_thread(catalog, pool->sum.thread)->name);
    }
    g_ptr_array_sort(pools, compare_pools);
    return pools;
}
