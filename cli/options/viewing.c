/* Which view to show. */
#include "cli/options/options.h"
#include "cli/options/values.h"

#define MAX_ROWS 1000000

/* Each sample takes a dozen lines or more, and is there to be read. */
#define MAX_RAW_SAMPLES 1000

static bool has_own_option(const View *view)
{
    return view == &report_around_view || view == &report_raw_view || view == &report_charge_view;
}

static const char *option_prefix(const View *view)
{
    return has_own_option(view) ? "--" : "--by ";
}

static bool choose_view(Settings *settings, const View *view, GError **error)
{
    const View *before = settings->report.view;
    if (settings->has_view && view != before)
        return FAIL(error, ERROR_USAGE,
                    "%s%s is another view; give one, or --save and report on that twice",
                    option_prefix(before), before->name);
    settings->has_view = true;
    settings->report.view = view;
    return true;
}

static bool set_view(Settings *settings, const char *value, GError **error)
{
    const View *view = value_choice(value, report_views, sizeof(View), error);
    return view && choose_view(settings, view, error);
}

static bool set_around(Settings *settings, const char *value, GError **error)
{
    if (settings->report.around)
        return FAIL(error, ERROR_USAGE, "it was given twice; give one place");
    settings->report.around = g_strstrip(g_utf8_make_valid(value, -1));
    if (!*settings->report.around)
        return FAIL(error, ERROR_USAGE, "the place is empty; give a function, or FILE:LINE");
    return choose_view(settings, &report_around_view, error);
}

static bool set_raw(Settings *settings, const char *value, GError **error)
{
    uint64_t count = 0;
    bool valid = value_count(value, MAX_RAW_SAMPLES, &count, error);
    settings->report.raw = count;
    return valid && choose_view(settings, &report_raw_view, error);
}

static bool add_charge(Settings *settings, const char *value, GError **error)
{
    return options_add_pattern(&settings->report.charges, value, error) &&
           choose_view(settings, &report_charge_view, error);
}

static bool set_step(Settings *settings, const char *value, GError **error)
{
    return value_duration(value, NS_PER_MS, &settings->report.step_ns, error);
}

static bool set_top(Settings *settings, const char *value, GError **error)
{
    uint64_t rows = 0;
    bool valid = value_count(value, MAX_ROWS, &rows, error);
    settings->report.top = rows;
    return valid;
}

static bool set_window(Settings *settings, const char *value, GError **error)
{
    return value_duration(value, 100 * NS_PER_MS, &settings->window_ns, error) &&
           (settings->window_ns <= 300 * NS_PER_SECOND ||
            FAIL(error, ERROR_USAGE, "'%s' is too long; the limit is 5m", value));
}

DEFINE_FLAG(set_unweighted, report.unweighted, true)

bool viewing_options_check(const Settings *settings, GError **error)
{
    const ReportOptions *report = &settings->report;
    const View *view = report->view;
    const char *format = output_options_find_export(settings);
    if (report->step_ns && !view->needs_timeline)
        return FAIL(error, ERROR_USAGE, "--step is the row length of --by time; add that");
    if (report->top && report->step_ns)
        return FAIL(error, ERROR_USAGE,
                    "--top and --step both set the rows of --by time; give one");
    if (report->top && (report->raw || report->charges))
        return FAIL(error, ERROR_USAGE, "--top does not apply to --%s; leave it out", view->name);
    if (view != report_views && format)
        return FAIL(error, ERROR_USAGE, "%s%s comes as text or json, not as %s; leave one out",
                    option_prefix(view), view->name, format);
    return true;
}

#define VIEWS (COMMAND_SAMPLE | COMMAND_REPORT | COMMAND_TOP)

/* clang-format off */
const Option viewing_options[] = {
    {"by", 0, "VIEW", VIEWS, set_view, "group by site (default: a line that waits, or a function that runs), line, function, stack, tree, thread, process, object, time or stall"},
    {"top", 0, "N", VIEWS | COMMAND_DIFF, set_top, "show N rows"},
    {"around", 0, "PLACE", VIEWS, set_around, "show callers and callees of FUNCTION or FILE:LINE"},
    {"raw", 0, "N", VIEWS & ~COMMAND_TOP, set_raw, "show N whole samples, picked at random"},
    {"charge", 0, "REGEX", VIEWS, add_charge, "split the time among patterns: give several, and each sample goes to the innermost that matches"},
    {"step", 0, "T", VIEWS, set_step, "the row length of --by time (100ms)"},
    {"unweighted", 0, NULL, VIEWS | COMMAND_DIFF, set_unweighted, "show shares as the pauses found them, without the kernel's counters"},
    {"window", 0, "T", COMMAND_TOP, set_window, "show the last T, such as 30s (5s)"},
    {0},
};
/* clang-format on */
