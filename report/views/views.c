#include "report/views/views.h"

#include "report/views/writers.h"

const View report_views[] = {
    {"site", site_table_write, .add_json = NULL},
    {"line", lines_write_text, .add_json = lines_add_json},
    {"function", functions_write_text, .add_json = functions_add_json},
    {"stack", stacks_write_text, .add_json = stacks_add_json},
    {"tree", tree_write_text, .add_json = tree_add_json},
    {"thread", threads_write_text, .add_json = threads_add_json},
    {"process", processes_write_text, .add_json = processes_add_json},
    {"object", objects_write_text, .add_json = objects_add_json},
    {"time", timeline_write_text, .add_json = timeline_add_json, .needs_timeline = true},
    {"stall", stalls_write_text, .add_json = stalls_add_json},
    {0},
};

const View report_around_view = {"around", around_write_text, .add_json = around_add_json};
const View report_raw_view = {"raw", raw_write_text, .add_json = raw_add_json};
const View report_charge_view = {"charge", charges_write_text, .add_json = charges_add_json};
const View report_dump_view = {"dump", dump_write_text, .add_json = dump_add_json,
                               .shows_one_pause = true};
