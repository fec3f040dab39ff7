#include "report/budget.h"

#include "profile/key.h"
#include "report/names.h"

typedef struct {
    const char *command;
    SiteKey site;
} RowKey;

DEFINE_KEY(row, RowKey, site.standing)

bool budget_exists(const Profile *profile)
{
    return catalog_run(profile->catalog, 1)->launched && profile->total.pauses;
}

static int compare_rows(const void *a, const void *b)
{
    int64_t first = (*(BudgetRow *const *)a)->ns;
    int64_t second = (*(BudgetRow *const *)b)->ns;
    return (first < second) - (first > second);
}

/* Runs that were merged ran side by side, and each has its share of the longest's time. */
static double run_scale(const Profile *profile)
{
    double sum_ns = 0;
    for (guint i = 0; i < profile->cells->len; i++)
        sum_ns += (double)((const Cell *)profile->cells->pdata[i])->budget_ns;
    return ratio((double)profile->total.wall_ns, sum_ns);
}

GPtrArray *budget_rows(const Profile *profile)
{
    const Catalog *catalog = profile->catalog;
    GPtrArray *rows = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(row_hash, row_equal, g_free, NULL);
    double scale = run_scale(profile);
    for (guint i = 0; i < profile->cells->len; i++) {
        const Cell *cell = profile->cells->pdata[i];
        if (!cell->budget_ns)
            continue;
        const Sample *sample = catalog_sample(catalog, cell->sample);
        RowKey key = {catalog_process_of(catalog, cell->thread)->command,
                      site_key(catalog, sample)};
        BudgetRow *row = g_hash_table_lookup(by_key, &key);
        if (!row) {
            row = g_new0(BudgetRow, 1);
            row->command = key.command;
            g_hash_table_insert(by_key, g_memdup2(&key, sizeof key), row);
            g_ptr_array_add(rows, row);
        }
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

/* On one screen, all of a command's running is one row, under its largest site. */
static GPtrArray *merge_running(GPtrArray *rows)
{
    GPtrArray *merged = g_ptr_array_new();
    g_autoptr(GHashTable) running = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < rows->len; i++) {
        BudgetRow *row = rows->pdata[i];
        bool is_running = row->sample->wait_class == CLASS_RUNNING;
        BudgetRow *first = is_running ? g_hash_table_lookup(running, row->command) : NULL;
        if (first) {
            first->ns += row->ns;
            first->queued_ns += row->queued_ns;
            continue;
        }
        row->sample_ns = row->ns;
        g_ptr_array_add(merged, row);
        if (is_running)
            g_hash_table_insert(running, (void *)row->command, row);
    }
    g_ptr_array_sort(merged, compare_rows);
    return merged;
}

static double seconds(int64_t ns)
{
    return (double)ns / NS_PER_SECOND;
}

static void write_heading(Page *page, const Profile *profile, int decimals)
{
    const RunInfo *run = catalog_run(profile->catalog, 1);
    page_add(page, STYLE_BOLD, "  where the %.*f s went", decimals,
             seconds(profile->total.wall_ns));
    if (run->real_ns >= 0 && catalog_count(profile->catalog, TABLE_RUNS) == 1)
        page_add(page, STYLE_PLAIN, "   real %.*f s, user %.*f s, sys %.*f s", decimals,
                 seconds(run->real_ns), decimals, seconds(run->user_ns), decimals,
                 seconds(run->system_ns));
    page_end_line(page);
}

static void write_row(Page *page, const Catalog *catalog, const BudgetRow *row, int decimals)
{
    enum {
        COMMAND = 13,
        CLASS = 26,
        WHERE = 37
    };
    g_autofree char *command = text_fit(row->command, CLASS - COMMAND - 1);
    g_autofree char *state = name_state(row->sample, ' ');
    page_add(page, STYLE_PLAIN, "  %7.*f s", decimals, seconds(row->ns));
    page_pad(page, COMMAND);
    page_add(page, STYLE_PLAIN, "%s", command);
    page_pad(page, CLASS);
    page_add_class(page, row->sample->wait_class, g_strchug(state));
    page_pad(page, WHERE);
    g_autofree char *more = NULL;
    if (row->queued_ns >= row->ns / 10)
        more = g_strdup_printf(", %.*f s queued", decimals, seconds(row->queued_ns));
    else if (row->sample_ns < row->ns - row->ns / 5)
        more = g_strdup(" and others");
    g_autofree char *site =
        name_site(catalog, row->sample, page_room(page) - (more ? text_width(more) : 0));
    page_line(page, STYLE_PLAIN, "%s%s", site, more ? more : "");
}

void budget_write_text(Page *page, const Profile *profile, unsigned rows)
{
    g_autoptr(GPtrArray) all = budget_rows(profile);
    g_autoptr(GPtrArray) merged = merge_running(all);
    int decimals = profile->total.wall_ns < NS_PER_SECOND ? 3 : 2;
    write_heading(page, profile, decimals);
    int64_t rest_ns = 0;
    for (guint i = 0; i < merged->len; i++) {
        const BudgetRow *row = merged->pdata[i];
        if (i < rows && row->ns >= profile->total.wall_ns / 100)
            write_row(page, profile->catalog, row, decimals);
        else
            rest_ns += row->ns;
    }
    if (seconds(rest_ns) >= (decimals == 3 ? 0.0005 : 0.005))
        page_line(page, STYLE_DIM, "  %7.*f s  everything else", decimals, seconds(rest_ns));
    page_end_line(page);
}
