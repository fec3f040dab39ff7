#include "report/diff/steps.h"

#include "profile/key.h"
#include "report/analysis/budget.h"
#include "report/analysis/symbols.h"

DEFINE_KEY(step, Step, wait_class)

static int compare_changes(const void *a, const void *b)
{
    return COMPARE(ABS(step_change_ns(*(Step *const *)b)), ABS(step_change_ns(*(Step *const *)a)));
}

GPtrArray *steps_pair(const Report *before, const Report *after)
{
    GPtrArray *steps = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new(step_hash, step_equal);
    for (Side side = 0; side < SIDE_COUNT; side++) {
        const Report *report = side == BEFORE ? before : after;
        g_autoptr(GPtrArray) rows = budget_rows(report->profile);
        FOR_EACH (const BudgetRow, row, rows) {
            WaitClass wait_class = row->sample->wait_class;
            uint32_t named = wait_class == CLASS_RUNNING
                                 ? 0
                                 : symbol_find_named(report->catalog, row->sample->site);
            Step wanted = {
                g_intern_string(row->label),
                g_intern_string(catalog_innermost_frame(report->catalog, named)->function),
                .wait_class = wait_class};
            ((Step *)key_find_row(by_key, steps, &wanted, sizeof wanted))->ns[side] += row->ns;
        }
    }
    g_ptr_array_sort(steps, compare_changes);
    return steps;
}
