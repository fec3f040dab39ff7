/* The runs that differ from the rest, in words. */
#include "report/analysis/runs.h"
#include "report/text/names.h"
#include "report/text/sections.h"

enum {
    USUAL_ROWS = 4
};

static void write_outlier(Page *page, const Report *report, const Outlier *outlier)
{
    const RunInfo *run = catalog_run(report->catalog, outlier->run);
    const Site *site = outlier->site;
    g_autofree char *host = text_fit(run->host, 16);
    g_autofree char *state = name_state(site->sample, site->state);
    page_add(page, STYLE_BOLD, "    %s %d", run->rank < 0 ? "pid" : "rank",
             run->rank < 0 ? run->pid : run->rank);
    page_add(page, STYLE_PLAIN, " on %s: ", host);
    page_add(page, STYLE_BOLD, "%s", text_percent(outlier->share).text);
    page_add(page, STYLE_PLAIN, ", not %s, in ", text_percent(outlier->usual_share).text);
    page_add_class(page, site->key.wait_class, state);
    g_autofree char *where = name_site(report->catalog, site->sample, MAX(page_room(page) - 1, 16));
    page_line(page, STYLE_PLAIN, " %s", where);
}

void runs_write_text(Page *page, const Report *report)
{
    g_autoptr(GArray) outliers = runs_find_outliers(report->profile, report->sites);
    if (outliers->len < 2)
        return;
    const char *word = catalog_run(report->catalog, 1)->rank < 0 ? "run" : "rank";
    guint count = 0;
    while (count < outliers->len && g_array_index(outliers, Outlier, count).site)
        count++;
    guint rows = MIN(count, report_rows(report, USUAL_ROWS));
    if (count)
        page_line(page, STYLE_BOLD, "  %u of %u %ss differ%s from the rest", count, outliers->len,
                  word, count == 1 ? "s" : "");
    else
        page_line(page, STYLE_DIM, "  no %s clearly differs from the rest", word);
    for (guint i = 0; i < rows; i++)
        write_outlier(page, report, &g_array_index(outliers, Outlier, i));
    if (rows < count)
        page_line(page, STYLE_DIM, "    and %u more (--top N shows them)", count - rows);
    page_end_line(page);
}
