#include "report/analysis/pools/pools.h"

#include "report/analysis/pattern.h"
#include "report/analysis/pools/roles.h"
#include "report/analysis/symbols.h"

GArray *pools_sum_threads(const Selection *selection)
{
    GArray *sums = g_array_new(false, true, sizeof(ThreadSum));
    g_array_set_size(sums, catalog_count(selection->catalog, TABLE_THREADS) + 1);
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        uint32_t thread = entry->cell->thread;
        const ThreadTotals *totals = profile_thread(selection->profile, thread);
        ThreadSum *sum = &g_array_index(sums, ThreadSum, thread);
        sum->thread = thread;
        sum->samples += entry->cell->samples;
        sum->class_ns[entry->sample->wait_class] += entry->cell->ns;
        sum->spin_ns += sample_spins(entry->sample) ? entry->cell->ns : 0;
        sum->active_ns += entry->standing == STANDING_RANKED ? entry->cell->ns : 0;
        sum->observed_ns =
            totals->observed_ns * thread_weight(catalog_thread(selection->catalog, thread));
        sum->age_ns =
            MAX(totals->last_seen_ns - catalog_thread(selection->catalog, thread)->started_ns,
                totals->observed_ns);
        sum->usage = totals->usage;
    }
    return sums;
}

static void pool_free(Pool *pool)
{
    g_array_unref(pool->members);
    g_ptr_array_unref(pool->entries);
    g_free(pool);
}

static void add_member(const Catalog *catalog, Pool *pool, const ThreadSum *member)
{
    ThreadSum *sum = &pool->sum;
    g_array_append_vals(pool->members, member, 1);
    pool->name = symbol_of_both(pool->name, catalog_thread(catalog, member->thread)->name);
    sum->thread = sum->thread ? sum->thread : member->thread;
    sum->samples += member->samples;
    for (WaitClass each = 0; each < CLASS_COUNT; each++)
        sum->class_ns[each] += member->class_ns[each];
    sum->spin_ns += member->spin_ns;
    sum->active_ns += member->active_ns;
    sum->age_ns = MAX(sum->age_ns, member->age_ns);
    sum->observed_ns += member->observed_ns;
    usage_add(&sum->usage, &member->usage);
}

static Pool *pool_new(const Catalog *catalog, uint32_t thread, const Frame *frame)
{
    Pool *pool = g_new(Pool, 1);
    *pool = (Pool){.name = catalog_thread(catalog, thread)->name,
                   .command = catalog_process_of(catalog, thread)->command,
                   .entry_frame = frame,
                   .members = g_array_new(false, false, sizeof(ThreadSum)),
                   .entries = g_ptr_array_new()};
    return pool;
}

static int compare_pools(const void *a, const void *b)
{
    const ThreadSum *first = &(*(Pool *const *)a)->sum;
    const ThreadSum *second = &(*(Pool *const *)b)->sum;
    int by_activity = COMPARE(second->active_ns, first->active_ns);
    return by_activity ?: COMPARE(second->observed_ns, first->observed_ns);
}

GPtrArray *pools_new(const Selection *selection)
{
    const Catalog *catalog = selection->catalog;
    GPtrArray *pools = g_ptr_array_new_with_free_func((GDestroyNotify)pool_free);
    g_autoptr(GArray) sums = pools_sum_threads(selection);
    g_autoptr(GHashTable) by_role = g_hash_table_new(NULL, NULL);
    g_autofree Role *roles = roles_find(selection);
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        uint32_t thread = entry->cell->thread;
        Pool *pool = g_hash_table_lookup(by_role, GUINT_TO_POINTER(roles[thread].number));
        if (!pool) {
            pool = pool_new(catalog, thread, roles[thread].frame);
            g_hash_table_insert(by_role, GUINT_TO_POINTER(roles[thread].number), pool);
            g_ptr_array_add(pools, pool);
        }
        g_ptr_array_add(pool->entries, (void *)entry);
    }
    FOR_EACH_VALUE (const ThreadSum, sum, sums) {
        if (sum->samples)
            add_member(catalog,
                       g_hash_table_lookup(by_role, GUINT_TO_POINTER(roles[sum->thread].number)),
                       sum);
    }
    g_ptr_array_sort(pools, compare_pools);
    return pools;
}

uint64_t pool_count(const Profile *profile, const Pool *pool)
{
    if (!catalog_thread(profile->catalog, pool->sum.thread)->tasks)
        return pool->members->len;
    return MAX((uint64_t)(ratio(pool->sum.observed_ns, profile->total.wall_ns) + 0.5), 1);
}

/* What tells a pool from others of its name: its entry function, or else its process or library. */
static char *name_apart(const Catalog *catalog, const Pool *pool)
{
    const Frame *frame = pool->entry_frame;
    const ProcessInfo *process = catalog_process_of(catalog, pool->sum.thread);
    if (catalog_thread(catalog, pool->sum.thread)->tid == process->pid &&
        (!frame || !frame->function || g_str_equal(frame->function, "main")))
        return g_strdup(pool->members->len == 1 ? process_label(process) : pool->name);
    if (!frame)
        return g_strdup(pool->name);
    if (frame->function)
        return symbol_shorten(frame->function);
    return g_strdup_printf(
        "in %s",
        catalog_running_name(catalog, catalog_module(catalog, frame->module)->name ?: pool->name));
}

char *pool_name(const Catalog *catalog, const GPtrArray *pools, const Pool *pool)
{
    const Frame *frame = pool->entry_frame;
    bool is_main = catalog_thread(catalog, pool->sum.thread)->tid ==
                   catalog_process_of(catalog, pool->sum.thread)->pid;
    bool needs_more = !is_main && g_str_has_prefix(pool->command, pool->name) && frame &&
                      frame->function && frame->function[0] != '[';
    FOR_EACH (const Pool, other, pools)
        needs_more |= other != pool && g_str_equal(other->name, pool->name);
    return needs_more ? name_apart(catalog, pool) : g_strdup(pool->name);
}

/* Whole, so that a pattern for threads' own names takes in no others by chance. */
static bool is_named(const GPtrArray *patterns, const char *name)
{
    FOR_EACH (const GRegex, pattern, patterns) {
        if (g_str_equal(g_regex_get_pattern(pattern), name) ||
            pattern_matches(pattern, name, PATTERN_WHOLE))
            return true;
    }
    return false;
}

bool *pools_find_named(const Profile *profile, const GPtrArray *patterns)
{
    const Catalog *catalog = profile->catalog;
    const Filter all = {0};
    g_autoptr(Selection) selection = selection_new(profile, &all);
    g_autoptr(GPtrArray) pools = pools_new(selection);
    bool *found = g_new0(bool, catalog_count(catalog, TABLE_THREADS) + 1);
    FOR_EACH (const Pool, pool, pools) {
        g_autofree char *name = pool_name(catalog, pools, pool);
        bool is_wanted = is_named(patterns, name);
        FOR_EACH_VALUE (const ThreadSum, member, pool->members) {
            const ProcessInfo *process = catalog_process_of(catalog, member->thread);
            found[member->thread] =
                is_wanted || (catalog_thread(catalog, member->thread)->tid == process->pid &&
                              process->label && is_named(patterns, process->label));
        }
    }
    return found;
}
