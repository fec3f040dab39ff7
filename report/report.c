#include "report/report.h"

#include "report/analysis/holders.h"
#include "report/analysis/pools/pools.h"

ProfileOptions report_profile_options(const ReportOptions *options)
{
    return (ProfileOptions){options->from_ns, options->to_ns,
                            options->view->needs_timeline || options->format->needs_timeline,
                            options->unweighted};
}

void report_options_clear(ReportOptions *options)
{
    filter_clear(&options->filter);
    g_clear_pointer(&options->typed_selection, g_free);
    g_clear_pointer(&options->around, g_free);
    g_clear_pointer(&options->charges, g_ptr_array_unref);
}

Report report_build(Profile *profile, const ReportOptions *options, const Filter *filter)
{
    profile_settle(profile);
    g_autofree bool *named =
        filter->thread_names ? pools_find_named(profile, filter->thread_names) : NULL;
    Selection *selection = selection_new_with(profile, filter, named);
    GPtrArray *sites = sites_new(selection);
    holders_add_to_sites(profile, sites);
    return (Report){options, profile, profile->catalog, selection, sites};
}

void report_clear(Report *report)
{
    g_ptr_array_unref(report->sites);
    selection_free(report->selection);
}

void report_write(Page *page, Profile *profile, const ReportOptions *options)
{
    g_auto(Report) report = report_build(profile, options, &options->filter);
    options->format->write(page, &report);
}
