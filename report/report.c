#include "report/report.h"

#include "report/dump.h"
#include "report/site_table.h"
#include "report/stacks.h"

const View report_views[] = {
    {"site", site_table_write, NULL, false},
    {"stack", stacks_write_text, stacks_add_json, false},
    {0},
};

const View report_dump_view = {"dump", dump_write_text, dump_add_json, false};

ProfileOptions report_profile_options(const ReportOptions *options)
{
    return (ProfileOptions){options->from_ns, options->to_ns,
                            options->view->needs_timeline || options->format->needs_timeline};
}

void report_options_clear(ReportOptions *options)
{
    filter_clear(&options->filter);
}

void report_write(Page *page, Profile *profile, const ReportOptions *options)
{
    profile_settle(profile);
    g_autoptr(Selection) selection = selection_new(profile, &options->filter);
    g_autoptr(GPtrArray) sites = sites_new(selection);
    options->format->write(page, &(Report){options, profile, profile->catalog, selection, sites});
}
