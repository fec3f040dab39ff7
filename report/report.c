#include "report/report.h"

#include "report/views/around.h"
#include "report/views/charges.h"
#include "report/views/dump.h"
#include "report/views/functions.h"
#include "report/views/lines.h"
#include "report/views/objects.h"
#include "report/views/raw.h"
#include "report/views/site_table.h"
#include "report/views/stacks.h"
#include "report/views/threads.h"
#include "report/views/timeline.h"
#include "report/views/tree.h"

const View report_views[] = {
    {"site", site_table_write, NULL, false},
    {"line", lines_write_text, lines_add_json, false},
    {"function", functions_write_text, functions_add_json, false},
    {"stack", stacks_write_text, stacks_add_json, false},
    {"tree", tree_write_text, tree_add_json, false},
    {"thread", threads_write_text, threads_add_json, false},
    {"object", objects_write_text, objects_add_json, false},
    {"time", timeline_write_text, timeline_add_json, true},
    {0},
};

const View report_around_view = {"around", around_write_text, around_add_json, false};
const View report_raw_view = {"raw", raw_write_text, raw_add_json, false};
const View report_charge_view = {"charge", charges_write_text, charges_add_json, false};
const View report_dump_view = {"dump", dump_write_text, dump_add_json, false};

ProfileOptions report_profile_options(const ReportOptions *options)
{
    return (ProfileOptions){options->from_ns, options->to_ns,
                            options->view->needs_timeline || options->format->needs_timeline};
}

void report_options_clear(ReportOptions *options)
{
    filter_clear(&options->filter);
    g_clear_pointer(&options->around, g_free);
    g_clear_pointer(&options->charges, g_ptr_array_unref);
}

void report_write(Page *page, Profile *profile, const ReportOptions *options)
{
    profile_settle(profile);
    g_autoptr(Selection) selection = selection_new(profile, &options->filter);
    g_autoptr(GPtrArray) sites = sites_new(selection);
    options->format->write(page, &(Report){options, profile, profile->catalog, selection, sites});
}
