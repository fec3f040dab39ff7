#include "report/live/site_page.h"

#include "report/analysis/holders.h"
#include "report/text/frames.h"
#include "report/text/names.h"
#include "report/views/writers.h"

enum {
    USUAL_STACKS = 3,
    USUAL_HOLDERS = 3
};

static void write_heading(Page *page, const Report *report, const Site *site)
{
    g_autofree char *where = name_site(report->catalog, site->sample, page->width);
    page_line(page, STYLE_BOLD, "%s", where);
    if (site->rank)
        page_add(page, STYLE_PLAIN, "#%u, with %s of the ranked samples", site->rank,
                 text_percent(site->share.value).text);
    else
        page_add(page, STYLE_PLAIN, "not ranked");
    page_line(page, STYLE_PLAIN, "; seen in %s, such as %s",
              text_amount(site->thread_count, "thread").text, site->thread_name);
    page_end_line(page);
}

/* The stack view, of a selection that holds this site alone. */
static void write_stacks(Page *page, const Report *report, const Site *site)
{
    Selection selection = *report->selection;
    selection.ranked_entries = site->entries;
    selection.ranked = site->tally;
    ReportOptions options = *report->options;
    options.top = report_rows(report, USUAL_STACKS);
    Report narrowed = *report;
    narrowed.options = &options;
    narrowed.selection = &selection;
    page_line(page, STYLE_BOLD, "  stacks, as shares of this site's %s",
              text_amount(site->tally.samples, "sample").text);
    stacks_write_text(page, &narrowed);
}

static void write_holder(Page *page, const Report *report, const Site *site, const Holder *holder)
{
    page_add(page, STYLE_BOLD, "  %s, %s of the time", name_holder(site->sample),
             text_percent(ratio(holder->ns, site->tally.ns)).text);
    frames_write_sample(page, report->catalog, holder->sample, NULL);
}

void site_page_write(Page *page, const Report *report, const Site *site)
{
    write_heading(page, report, site);
    write_stacks(page, report, site);
    for (guint i = 0; i < MIN(site->holders->len, report_rows(report, USUAL_HOLDERS)); i++)
        write_holder(page, report, site, site->holders->pdata[i]);
}
