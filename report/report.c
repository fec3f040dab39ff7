#include "report/report.h"

#include "report/dump.h"
#include "report/export/folded.h"
#include "report/json.h"
#include "report/listing.h"
#include "report/site_table.h"
#include "report/stacks.h"

const View report_views[] = {
    {"site", site_table_write, NULL},
    {"stack", stacks_write_text, stacks_add_json},
    {NULL, NULL, NULL},
};

const View report_dump_view = {"dump", dump_write_text, dump_add_json};

#define EXTENSIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

const Format report_formats[] = {
    {"text", EXTENSIONS(".txt"), listing_write},
    {"json", EXTENSIONS(".json"), json_write_report},
    {"folded", EXTENSIONS(".folded", ".collapsed"), folded_write},
    {NULL, NULL, NULL},
};

void report_write(Page *page, Profile *profile, const ReportOptions *options)
{
    profile_settle(profile);
    g_autoptr(Selection) selection = selection_new(profile, &options->filter);
    g_autoptr(GPtrArray) sites = sites_new(selection);
    options->format->write(page, &(Report){options, profile, profile->catalog, selection, sites});
}
