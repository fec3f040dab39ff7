/* The budget's rows, in words. */
#include "report/analysis/budget.h"
#include "report/analysis/quality.h"
#include "report/text/names.h"
#include "report/text/sections.h"

enum {
    LABEL = 13,
    LEAST_LABEL = 12,
    MOST_LABEL = 24,
    CLASS_WIDTH = 11
};

typedef struct {
    int decimals;
    int class_column;
} Columns;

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

static void begin_line(Page *page, const char *label, int64_t ns, Columns columns)
{
    g_autofree char *fitted = text_fit(label, columns.class_column - LABEL - 1);
    page_add(page, STYLE_PLAIN, "  %7.*f s", columns.decimals, seconds(ns));
    page_pad(page, LABEL);
    page_add(page, STYLE_PLAIN, "%s", fitted);
    page_pad(page, columns.class_column);
}

/* The site, and its object if there is room for that too. */
static void add_site(Page *page, const Catalog *catalog, const BudgetRow *row)
{
    enum {
        LEAST_OBJECT = 14
    };
    if (budget_waits_for_unseen_child(row)) {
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
static int64_t write_row(Page *page, const Selection *selection, const BudgetRow *row,
                         Columns columns)
{
    int64_t least_ns = MAX(selection->profile->total.wall_ns / 100, 1);
    int64_t queued_ns = row->queued_ns >= MAX(row->ns / 10, least_ns) ? row->queued_ns : 0;
    int64_t own_ns = row->ns - queued_ns >= least_ns ? row->ns - queued_ns : 0;
    if (own_ns) {
        g_autofree char *state = name_state(row->sample, ' ');
        begin_line(page, row->label, own_ns, columns);
        page_add_class(page, row->sample->wait_class, g_strchug(state));
        page_pad(page, columns.class_column + CLASS_WIDTH);
        add_site(page, selection->catalog, row);
        page_end_line(page);
    }
    if (queued_ns) {
        begin_line(page, row->label, queued_ns, columns);
        page_add_class(page, CLASS_RUNNING, "queued");
        page_pad(page, columns.class_column + CLASS_WIDTH);
        page_line(page, STYLE_PLAIN, "%s",
                  quality_blames_cgroup(selection) ? "held back by its cgroup's CPU limit"
                                                   : "waiting for a CPU");
    }
    return own_ns + queued_ns;
}

void budget_write_text(Page *page, const Selection *selection, unsigned rows)
{
    const Profile *profile = selection->profile;
    g_autoptr(GPtrArray) all = budget_rows(profile);
    g_autoptr(GPtrArray) merged = budget_merge_rows(all);
    int decimals = profile->total.wall_ns < NS_PER_SECOND ? 3 : 2;
    write_heading(page, profile, decimals);
    int widest = LEAST_LABEL;
    for (guint i = 0; i < MIN(rows, merged->len); i++)
        widest = MAX(widest, text_width(((const BudgetRow *)merged->pdata[i])->label) + 1);
    Columns columns = {decimals, LABEL + MIN(widest, MAX(MOST_LABEL, page->width / 3)) + 1};
    int64_t rest_ns = 0;
    for (guint i = 0; i < merged->len; i++) {
        const BudgetRow *row = merged->pdata[i];
        rest_ns += row->ns - (i < rows ? write_row(page, selection, row, columns) : 0);
    }
    if (seconds(rest_ns) >= (decimals == 3 ? 0.0005 : 0.005))
        page_line(page, STYLE_DIM, "  %7.*f s  everything else", decimals, seconds(rest_ns));
    page_end_line(page);
}
