/* Which samples a view is about. */
#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "cli/options/values.h"

bool options_add_pattern(GPtrArray **patterns, const char *value, GError **error)
{
    if (!*value)
        return FAIL(error, ERROR_USAGE,
                    "the pattern is empty; give a name or a regular expression");
    GRegex *regex = value_regex(value, error);
    if (!regex)
        return false;
    if (!*patterns)
        *patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    g_ptr_array_add(*patterns, regex);
    return true;
}

static bool add_thread(Settings *settings, const char *value, GError **error)
{
    Filter *filter = &settings->report.filter;
    if (g_regex_match_simple("^[\\s,]*\\d[\\d\\s,]*$", value, G_REGEX_RAW, 0)) {
        filter->tids = filter->tids ? filter->tids : g_array_new(false, false, sizeof(int));
        return value_pids(value, filter->tids, error);
    }
    return options_add_pattern(&filter->thread_names, value, error);
}

static bool add_focus(Settings *settings, const char *value, GError **error)
{
    return options_add_pattern(&settings->report.filter.focus, value, error);
}

static bool add_ignore(Settings *settings, const char *value, GError **error)
{
    return options_add_pattern(&settings->report.filter.ignore, value, error);
}

static bool add_object(Settings *settings, const char *value, GError **error)
{
    return options_add_pattern(&settings->report.filter.objects, value, error);
}

static bool set_from(Settings *settings, const char *value, GError **error)
{
    settings->from = (Moment){0};
    return moment_is_meant(value) ? moment_parse(value, &settings->from, error)
                                  : value_duration(value, 0, &settings->report.from_ns, error);
}

static bool set_to(Settings *settings, const char *value, GError **error)
{
    settings->to = (Moment){0};
    return moment_is_meant(value)
               ? moment_parse(value, &settings->to, error)
               : value_duration(value, NS_PER_MS, &settings->report.to_ns, error);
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

DEFINE_FLAG(set_idle, report.filter.idle, true)

bool selecting_options_check(const Settings *settings, GError **error)
{
    const ReportOptions *report = &settings->report;
    const SamplerOptions *sampling = &settings->sampling;
    if (report->to_ns && report->to_ns <= report->from_ns)
        return FAIL(error, ERROR_USAGE,
                    "--to must be later than --from; both count from the start");
    double length_ns = sampling->duration_ns
                           ? (double)sampling->duration_ns
                           : (double)sampling->max_pauses * (double)sampling->schedule.interval_ns;
    if (settings->command->bit == COMMAND_SAMPLE && !sampling->paused && length_ns > 0 &&
        length_ns <= (double)report->from_ns)
        return FAIL(error, ERROR_USAGE,
                    "sampling would end after %s, before --from; give a longer -d, or use --delay",
                    text_duration((int64_t)length_ns).text);
    return true;
}

#define TIMED (COMMAND_SAMPLE | COMMAND_REPORT | COMMAND_DIFF)

/* clang-format off */
const Option selecting_options[] = {
    {"thread", 't', "REGEX|TID", COMMAND_ANY, add_thread, "only the threads with such a name, or this id"},
    {"only", 0, "CLASS[,...]", COMMAND_ANY, add_classes, "only these states: running, io, lock, sync, join, sleep, stopped or other"},
    {"focus", 0, "REGEX", COMMAND_ANY, add_focus, "only stacks that have a matching frame"},
    {"ignore", 0, "REGEX", COMMAND_ANY, add_ignore, "leave out stacks that have a matching frame"},
    {"object", 0, "REGEX", COMMAND_ANY, add_object, "only samples whose file, peer, lock or script matches"},
    {"from", 0, "T", TIMED, set_from, "only from T after sampling began, or from a time of day such as 03:10"},
    {"to", 0, "T", TIMED, set_to, "only until then"},
    {"idle", 0, NULL, COMMAND_ANY, set_idle, "include idle threads, which are otherwise only summarised"},
    {0},
};
/* clang-format on */
