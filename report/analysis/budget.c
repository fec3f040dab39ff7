#include "report/analysis/budget.h"

#include "profile/key.h"
#include "report/text/names.h"
#include "report/text/notes.h"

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

static bool waits_for_unseen_child(const Sample *sample)
{
    return sample->wait_class == CLASS_JOIN && sample->kind == KIND_CHILD &&
           !(sample->flags & SAMPLE_DELEGATED);
}

/* On one screen, all of a command's running is one row, under its largest site. So are its
 * spinning, and its waits for children that no pause saw. */
static GPtrArray *merge_rows(GPtrArray *rows)
{
    GPtrArray *merged = g_ptr_array_new();
    g_autoptr(GHashTable) running = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) spinning = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) joining = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < rows->len; i++) {
        BudgetRow *row = rows->pdata[i];
        GHashTable *firsts = row->sample->kind == KIND_SPIN             ? spinning
                             : row->sample->wait_class == CLASS_RUNNING ? running
                             : waits_for_unseen_child(row->sample)      ? joining
                                                                        : NULL;
        BudgetRow *first = firsts ? g_hash_table_lookup(firsts, row->command) : NULL;
        if (first) {
            first->ns += row->ns;
            first->queued_ns += row->queued_ns;
            continue;
        }
        row->sample_ns = row->ns;
        g_ptr_array_add(merged, row);
        if (firsts)
            g_hash_table_insert(firsts, (void *)row->command, row);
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

enum {
    COMMAND = 13,
    CLASS = 26,
    WHERE = 37
};

static void begin_line(Page *page, const char *command, int64_t ns, int decimals)
{
    g_autofree char *fitted = text_fit(command, CLASS - COMMAND - 1);
    page_add(page, STYLE_PLAIN, "  %7.*f s", decimals, seconds(ns));
    page_pad(page, COMMAND);
    page_add(page, STYLE_PLAIN, "%s", fitted);
    page_pad(page, CLASS);
}

/* The site, and its object if there is room for that too. */
static void add_place(Page *page, const Catalog *catalog, const BudgetRow *row)
{
    enum {
        LEAST_OBJECT = 14
    };
    if (waits_for_unseen_child(row->sample)) {
        page_add(page, STYLE_PLAIN, "children that were brief, or not sampled");
        return;
    }
    if (row->sample_ns < row->ns / 5) {
        page_add(page, STYLE_PLAIN, "many functions");
        return;
    }
    const char *more = row->sample_ns < row->ns - row->ns / 5 ? " and others" : "";
    g_autofree char *site = name_site(catalog, row->sample, page_room(page) - text_width(more));
    page_add(page, STYLE_PLAIN, "%s%s", site, more);
    int room = page_room(page) - 2;
    if (row->sample->wait_class == CLASS_RUNNING || !row->sample->object || room < LEAST_OBJECT)
        return;
    g_autofree char *whole = name_object(row->sample);
    g_autofree char *fitted =
        text_fit_middle(text_width(whole) <= room ? whole : row->sample->object, room);
    page_add(page, STYLE_PLAIN, "  %s", fitted);
}

/* Gives how much of the row's time was worth showing. */
static int64_t write_row(Page *page, const Selection *selection, const BudgetRow *row, int decimals)
{
    int64_t least_ns = MAX(selection->profile->total.wall_ns / 100, 1);
    int64_t queued_ns = row->queued_ns >= MAX(row->ns / 10, least_ns) ? row->queued_ns : 0;
    int64_t own_ns = row->ns - queued_ns >= least_ns ? row->ns - queued_ns : 0;
    if (own_ns) {
        g_autofree char *state = name_state(row->sample, ' ');
        begin_line(page, row->command, own_ns, decimals);
        page_add_class(page, row->sample->wait_class, g_strchug(state));
        page_pad(page, WHERE);
        add_place(page, selection->catalog, row);
        page_end_line(page);
    }
    if (queued_ns) {
        begin_line(page, row->command, queued_ns, decimals);
        page_add_class(page, CLASS_RUNNING, "queued");
        page_pad(page, WHERE);
        page_line(page, STYLE_PLAIN, "%s",
                  notes_blame_cgroup(selection) ? "held back by its cgroup's CPU limit"
                                                : "waiting for a CPU");
    }
    return own_ns + queued_ns;
}

void budget_write_text(Page *page, const Selection *selection, unsigned rows)
{
    const Profile *profile = selection->profile;
    g_autoptr(GPtrArray) all = budget_rows(profile);
    g_autoptr(GPtrArray) merged = merge_rows(all);
    int decimals = profile->total.wall_ns < NS_PER_SECOND ? 3 : 2;
    write_heading(page, profile, decimals);
    int64_t rest_ns = 0;
    for (guint i = 0; i < merged->len; i++) {
        const BudgetRow *row = merged->pdata[i];
        rest_ns += row->ns - (i < rows ? write_row(page, selection, row, decimals) : 0);
    }
    if (seconds(rest_ns) >= (decimals == 3 ? 0.0005 : 0.005))
        page_line(page, STYLE_DIM, "  %7.*f s  everything else", decimals, seconds(rest_ns));
    page_end_line(page);
}
