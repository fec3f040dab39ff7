#include "cli/options.h"

#include "cli/values.h"

#include <errno.h>
#include <unistd.h>

/* A pause takes about this long by itself. */
#define LEAST_INTERVAL_NS (100 * NS_PER_US)
enum {
    MAX_PAUSES = 1000000000,
    MAX_ROWS = 1000000
};

static bool add_pids(Settings *settings, const char *value, GError **error)
{
    return value_pids(value, settings->pids, error);
}

static bool set_samples(Settings *settings, const char *value, GError **error)
{
    return value_count(value, MAX_PAUSES, &settings->sampling.max_pauses, error);
}

static bool set_duration(Settings *settings, const char *value, GError **error)
{
    return value_duration(value, NS_PER_MS, &settings->sampling.duration_ns, error);
}

static bool set_delay(Settings *settings, const char *value, GError **error)
{
    return value_duration(value, 0, &settings->sampling.delay_ns, error);
}

static bool set_interval(Settings *settings, const char *value, GError **error)
{
    settings->has_interval = true;
    return value_duration(value, LEAST_INTERVAL_NS, &settings->sampling.schedule.interval_ns,
                          error);
}

static bool set_freeze(Settings *settings, const char *value, GError **error)
{
    const char *const *mode = value_choice(value, freeze_mode_names, sizeof *mode, error);
    settings->sampling.freeze = mode ? mode - freeze_mode_names : FREEZE_RUNNING;
    return mode;
}

static bool add_rules(Settings *settings, const char *value, GError **error)
{
    g_strv_builder_add(settings->rules_files, value);
    return access(value, R_OK) == 0 ||
           FAIL(error, ERROR_USAGE, "cannot read %s: %s; check the path", value, g_strerror(errno));
}

static bool add_debug_directory(Settings *settings, const char *value, GError **error)
{
    g_strv_builder_add(settings->debug_directories, value);
    return g_file_test(value, G_FILE_TEST_IS_DIR) ||
           FAIL(error, ERROR_USAGE, "%s is not a folder; give the one that holds the debug files",
                value);
}

static bool set_debuginfod(Settings *settings, const char *value, GError **error)
{
    (void)value;
    settings->sampling.symbols.debuginfod = true;
    return symbolizer_check_debuginfod(error);
}

static bool add_thread(Settings *settings, const char *value, GError **error)
{
    Filter *filter = &settings->report.filter;
    if (g_regex_match_simple("^[\\s,]*\\d[\\d\\s,]*$", value, G_REGEX_RAW, 0)) {
        filter->tids = filter->tids ? filter->tids : g_array_new(false, false, sizeof(int));
        return value_pids(value, filter->tids, error);
    }
    GRegex *regex = value_regex(value, error);
    if (!regex)
        return false;
    if (!filter->thread_names)
        filter->thread_names = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    g_ptr_array_add(filter->thread_names, regex);
    return true;
}

static bool add_classes(Settings *settings, const char *value, GError **error)
{
    g_auto(GStrv) names = value_split(value);
    for (char **name = names; *name || name == names; name++) {
        WaitClass wait_class;
        if (!*name || !wait_class_parse(*name, &wait_class))
            return FAIL(
                error, ERROR_USAGE,
                "'%s' is not a class; use running, io, lock, sync, join, sleep, stopped or other",
                *name ? *name : value);
        settings->report.filter.classes |= 1U << wait_class;
    }
    return true;
}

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

static bool set_output(Settings *settings, const char *value, GError **error)
{
    settings->output = value;
    return *value ||
           FAIL(error, ERROR_USAGE, "the name is empty; give a file, or - for standard output");
}

static bool set_format(Settings *settings, const char *value, GError **error)
{
    return (settings->report.format = value_choice(value, report_formats, sizeof(Format), error));
}

#define DEFINE_FLAG(name, field, state)                                                            \
    static bool name(Settings *settings, const char *value, GError **error)                        \
    {                                                                                              \
        (void)value, (void)error;                                                                  \
        settings->field = state;                                                                   \
        return true;                                                                               \
    }

DEFINE_FLAG(set_children, children, true)
DEFINE_FLAG(set_no_children, no_children, true)
DEFINE_FLAG(set_no_jitter, sampling.schedule.jitter, false)
DEFINE_FLAG(set_idle, report.filter.idle, true)
DEFINE_FLAG(set_help, help, true)
DEFINE_FLAG(set_version, version, true)

#define SAMPLE COMMAND_SAMPLE
#define LIVE (COMMAND_SAMPLE | COMMAND_DUMP)
#define ALL (~0U)

/* clang-format off */
const Option options[] = {
    {"pid", 'p', "PID[,PID...]", LIVE, add_pids,
     "attach to these; a thread's id selects that thread", "Sampling"},
    {"children", 'c', NULL, LIVE, set_children, "sample descendants too (a launch always does)", NULL},
    {"no-children", 0, NULL, LIVE, set_no_children, "sample only the launched command itself", NULL},
    {"samples", 'n', "N", SAMPLE, set_samples, "stop after N pauses (200 on attach)", NULL},
    {"duration", 'd', "T", SAMPLE, set_duration, "stop after T, such as 500ms, 30s or 2m", NULL},
    {"delay", 0, "T", LIVE, set_delay, "wait T before the first pause", NULL},
    {"interval", 'i', "T", SAMPLE, set_interval, "one pause in each T (10ms; a launch starts at 1ms)", NULL},
    {"no-jitter", 0, NULL, SAMPLE, set_no_jitter, "pause on the beat, not at a random point", NULL},
    {"freeze", 0, "WHICH", LIVE, set_freeze, "threads to stop: running (default), all or none", NULL},
    {"rules", 0, "FILE", LIVE, add_rules, "more frame rules", NULL},
    {"debug-dir", 0, "DIR", LIVE, add_debug_directory, "look for debug files here, not in /usr/lib/debug", NULL},
    {"debuginfod", 0, NULL, LIVE, set_debuginfod, "allow downloads from DEBUGINFOD_URLS", NULL},

    {"thread", 't', "REGEX|TID", ALL, add_thread, "only these threads", "Selecting (percentages are of what is selected)"},
    {"only", 0, "CLASS[,...]", ALL, add_classes, "only running, io, lock, sync, join, sleep, ...", NULL},
    {"idle", 0, NULL, ALL, set_idle, "rank and export idle threads too", NULL},

    {"by", 0, "VIEW", SAMPLE, set_view, "site (default) or stack", "Viewing"},
    {"top", 0, "N", SAMPLE, set_top, "show N rows", NULL},
    {"output", 'o', "FILE", ALL, set_output, "write here; - is standard output", NULL},
    {"format", 'f', "FORMAT", ALL, set_format, "text, json or folded (default: by extension)", NULL},
    {"help", 'h', NULL, ALL, set_help, "show this help", NULL},
    {"version", 'V', NULL, ALL, set_version, "show the version", NULL},
    {0},
};
/* clang-format on */
