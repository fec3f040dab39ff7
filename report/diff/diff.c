#include "report/diff/diff.h"

#include "report/diff/writers.h"

void diff_write(Page *page, Profile *before, Profile *after, const ReportOptions *options)
{
    Filter with_idle = options->filter;
    with_idle.idle = true;
    g_auto(Report) earlier = report_build(before, options, &options->filter);
    g_auto(Report) later = report_build(after, options, &options->filter);
    /* A report with nothing active ranks its idle threads. They did not appear from nowhere, so
     * the other must rank its own too. */
    if (earlier.selection->nothing_active != later.selection->nothing_active) {
        report_clear(&earlier);
        report_clear(&later);
        earlier = report_build(before, options, &with_idle);
        later = report_build(after, options, &with_idle);
    }
    g_autoptr(Comparison) comparison = comparison_new(&earlier, &later);
    (g_str_equal(options->format->name, "json") ? diff_write_json : diff_write_text)(page,
                                                                                     comparison);
}
