#include "report/diff/diff.h"

void diff_write(Page *page, Profile *before, Profile *after, const ReportOptions *options)
{
    profile_settle(before);
    profile_settle(after);
    g_autoptr(Selection) earlier = selection_new(before, &options->filter);
    g_autoptr(Selection) later = selection_new(after, &options->filter);
    /* A report with nothing active ranks its idle threads. They did not appear from nowhere, so
     * the other must rank its own too. */
    Filter filter = options->filter;
    filter.idle = true;
    if (earlier->nothing_active != later->nothing_active) {
        selection_free(earlier);
        selection_free(later);
        earlier = selection_new(before, &filter);
        later = selection_new(after, &filter);
    }
    g_autoptr(GPtrArray) earlier_sites = sites_new(earlier);
    g_autoptr(GPtrArray) later_sites = sites_new(later);
    Report reports[] = {{options, before, before->catalog, earlier, earlier_sites},
                        {options, after, after->catalog, later, later_sites}};
    g_autoptr(Comparison) comparison = comparison_new(&reports[BEFORE], &reports[AFTER]);
    if (g_str_equal(options->format->name, "json"))
        diff_write_json(page, comparison);
    else
        diff_write_text(page, comparison);
}
