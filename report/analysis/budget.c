#include "report/analysis/budget.h"

#include "profile/key.h"

DEFINE_KEY(row, BudgetRow, site.standing)

bool budget_exists(const Profile *profile)
{
    return catalog_run(profile->catalog, 1)->launched && profile->total.pauses;
}

static int compare_rows(const void *a, const void *b)
{
    return COMPARE((*(BudgetRow *const *)b)->ns, (*(BudgetRow *const *)a)->ns);
}

/* Runs that were merged ran side by side, and each has its share of the longest's time. */
static double run_scale(const Profile *profile)
{
    double sum_ns = 0;
    FOR_EACH (const Cell, cell, profile->cells)
        sum_ns += (double)cell->budget_ns;
    return ratio(profile->total.wall_ns, sum_ns);
}

GPtrArray *budget_rows(const Profile *profile)
{
    const Catalog *catalog = profile->catalog;
    GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new(row_hash, row_equal);
    double scale = run_scale(profile);
    FOR_EACH (const Cell, cell, profile->cells) {
        if (!cell->budget_ns)
            continue;
        const Sample *sample = catalog_sample(catalog, cell->sample);
        const ProcessInfo *process = catalog_process_of(catalog, cell->thread);
        BudgetRow wanted = {process_label(process), site_key(catalog, sample),
                            .command = process->command};
        BudgetRow *row = key_find_row(by_key, rows, &wanted, sizeof wanted);
        double ns = scale * (double)cell->budget_ns;
        row->ns += (int64_t)ns;
        const Usage *usage = &profile_thread(profile, cell->thread)->usage;
        if (sample->wait_class == CLASS_RUNNING)
            row->queued_ns += (int64_t)(ns * ratio((double)usage->queued_ns,
                                                   (double)(usage->queued_ns + usage->cpu_ns)));
        if (cell->budget_ns > row->sample_ns) {
            row->sample_ns = cell->budget_ns;
            row->sample = sample;
        }
    }
    g_ptr_array_sort(rows, compare_rows);
    return rows;
}

bool budget_waits_for_unseen_child(const BudgetRow *row)
{
    return row->site.wait_class == CLASS_JOIN && row->site.kind == KIND_CHILD &&
           !row->sample->object;
}

GPtrArray *budget_merge_rows(GPtrArray *rows)
{
    GPtrArray *merged = g_ptr_array_new();
    g_autoptr(GHashTable) running = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) spinning = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) joining = g_hash_table_new(NULL, NULL);
    FOR_EACH (BudgetRow, row, rows) {
        GHashTable *firsts = row->sample->kind == KIND_SPIN             ? spinning
                             : row->sample->wait_class == CLASS_RUNNING ? running
                             : budget_waits_for_unseen_child(row)       ? joining
                                                                        : NULL;
        BudgetRow *first = firsts ? g_hash_table_lookup(firsts, row->label) : NULL;
        if (first) {
            first->ns += row->ns;
            first->queued_ns += row->queued_ns;
            continue;
        }
        row->sample_ns = row->ns;
        g_ptr_array_add(merged, row);
        if (firsts)
            g_hash_table_insert(firsts, (void *)row->label, row);
    }
    g_ptr_array_sort(merged, compare_rows);
    return merged;
}
