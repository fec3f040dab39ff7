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

static Usage sum_usage(const Profile *profile)
{
    Usage all = {0};
    FOR_EACH_VALUE (const ThreadTotals, thread, profile->threads) {
        all.cpu_ns += thread->usage.cpu_ns;
        all.queued_ns += thread->usage.queued_ns;
    }
    return all;
}

GPtrArray *budget_rows(const Profile *profile)
{
    const Catalog *catalog = profile->catalog;
    GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new(row_hash, row_equal);
    double scale = run_scale(profile);
    Usage all = sum_usage(profile);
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
        /* A thread that ended before its counters were read is taken to be like the rest. */
        if (!usage->cpu_ns && !thread_is_stand_in(catalog_thread(catalog, cell->thread)))
            usage = &all;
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

/* A build's hundreds of compilers may each be too brief for a row. */
static void group_small_labels(GPtrArray *rows)
{
    g_autoptr(Sums) labels = sums_new();
    int64_t whole_ns = 0;
    FOR_EACH (const BudgetRow, row, rows) {
        sums_add(labels, row->label, NULL, row->ns);
        whole_ns += row->ns;
    }
    /* By command: its one label, or itself if it has several. */
    g_autoptr(GHashTable) only = g_hash_table_new(NULL, NULL);
    FOR_EACH (const BudgetRow, row, rows) {
        const char *first = g_hash_table_lookup(only, row->command) ?: row->label;
        g_hash_table_insert(only, (void *)row->command,
                            (void *)(first == row->label ? first : row->command));
    }
    FOR_EACH (BudgetRow, row, rows) {
        if (row->label == row->command || g_hash_table_lookup(only, row->command) == row->label ||
            ((const Sum *)g_hash_table_lookup(labels, row->label))->ns >= whole_ns / 25)
            continue;
        g_autofree char *label = g_strconcat(row->command, " (brief runs)", NULL);
        row->label = g_intern_string(label);
    }
}

GPtrArray *budget_merge_rows(GPtrArray *rows)
{
    group_small_labels(rows);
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
