/* Which view to show. */
#include "cli/options.h"
#include "cli/values.h"

#define MAX_ROWS 1000000

static bool set_view(Settings *settings, const char *value, GError **error)
{
    return (settings->report.view = value_choice(value, report_views, sizeof(View), error));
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

#define VIEWS (COMMAND_SAMPLE | COMMAND_REPORT | COMMAND_TOP)

/* clang-format off */
const Option viewing_options[] = {
    {"by", 0, "VIEW", VIEWS, set_view, "site (default) or stack"},
    {"top", 0, "N", VIEWS | COMMAND_DIFF, set_top, "show N rows"},
    {"window", 0, "T", COMMAND_TOP, set_window, "top shows the last T (5s)"},
    {0},
};
/* clang-format on */
