#include "report/analysis/families.h"

#include "profile/key.h"

DEFINE_KEY(family, Family, label)

static void cover(Lifetime *whole, int64_t start_ns, int64_t end_ns)
{
    whole->start_ns = whole->runs ? MIN(whole->start_ns, start_ns) : start_ns;
    whole->end_ns = MAX(whole->end_ns, end_ns);
}

Lifetime *families_measure_processes(const Selection *selection)
{
    const Catalog *catalog = selection->catalog;
    Lifetime *all = g_new0(Lifetime, catalog_count(catalog, TABLE_PROCESSES) + 1);
    FOR_EACH_VALUE (const Entry, entry, selection->entries) {
        const ThreadTotals *thread = profile_thread(selection->profile, entry->cell->thread);
        Lifetime *life = &all[catalog_thread(catalog, entry->cell->thread)->process];
        cover(life, MAX(thread->last_seen_ns - thread->observed_ns, 0), thread->last_seen_ns);
        life->observed_ns = life->end_ns - life->start_ns;
        life->critical_ns += entry->cell->budget_ns;
        life->runs = 1;
    }
    FOR_EACH (const Entry, entry, selection->ranked_entries)
        all[catalog_thread(catalog, entry->cell->thread)->process].active_ns += entry->cell->ns;
    return all;
}

static gint64 pid_key(uint32_t run, int pid)
{
    return (gint64)run << 32 | pid;
}

static void add_process(Family *family, const Lifetime *life)
{
    cover(&family->own, life->start_ns, life->end_ns);
    family->own.observed_ns += life->observed_ns;
    family->own.active_ns += life->active_ns;
    family->own.critical_ns += life->critical_ns;
    family->own.runs++;
    for (Family *each = family; each; each = (Family *)each->parent)
        each->weight_ns += life->active_ns + life->critical_ns;
}

static int compare_families(const void *a, const void *b)
{
    return COMPARE((*(Family *const *)b)->weight_ns, (*(Family *const *)a)->weight_ns);
}

/* A pid names its latest process so far, which gets exec and the reuse of pids right. */
GPtrArray *families_find(const Selection *selection)
{
    const Catalog *catalog = selection->catalog;
    g_autofree Lifetime *lives = families_measure_processes(selection);
    GPtrArray *families = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new(family_hash, family_equal);
    g_autoptr(GHashTable) by_pid = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (uint32_t id = 1; id <= catalog_count(catalog, TABLE_PROCESSES); id++) {
        const ProcessInfo *process = catalog_process(catalog, id);
        gint64 own = pid_key(process->run, process->pid);
        gint64 parent = pid_key(process->run, process->parent);
        Family *family = g_hash_table_lookup(by_pid, &parent);
        if (lives[id].runs) {
            Family wanted = {family, process_label(process), .pid = process->pid};
            family = key_find_row(by_key, families, &wanted, sizeof wanted);
            add_process(family, &lives[id]);
        }
        g_hash_table_insert(by_pid, g_memdup2(&own, sizeof own), family);
    }
    g_ptr_array_sort(families, compare_families);
    return families;
}
