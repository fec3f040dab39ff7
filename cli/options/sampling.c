/* What to sample, and how. */
#include "cli/options/options.h"
#include "cli/options/values.h"

#include <errno.h>
#include <unistd.h>

/* A pause takes about this long by itself. */
#define LEAST_INTERVAL_NS (100 * NS_PER_US)
#define MAX_PAUSES 1000000000

const char *const failure_names[] = {"deadlock", NULL};

static bool add_pids(Settings *settings, const char *value, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(value, ",", -1);
    bool has_any = false;
    for (char **part = parts; *part && value[0] != '-'; part++) {
        if (!*g_strstrip(*part))
            continue;
        has_any = true;
        if ((*part)[strspn(*part, G_CSET_DIGITS "; \t\r\n")])
            g_ptr_array_add(settings->names, g_strdup(*part));
        else if (!value_pids(*part, settings->pids, error))
            return false;
    }
    return has_any ||
           FAIL(error, ERROR_USAGE,
                "no pid or name follows it; if it came from pidof or pgrep, nothing matched");
}

static bool set_cgroup(Settings *settings, const char *value, GError **error)
{
    settings->cgroup = value;
    return *value || FAIL(error, ERROR_USAGE,
                          "the path is empty; give one such as system.slice/nginx.service");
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

static bool set_timeout(Settings *settings, const char *value, GError **error)
{
    return value_duration(value, NS_PER_MS, &settings->timeout_ns, error);
}

static bool set_fail_on(Settings *settings, const char *value, GError **error)
{
    return (settings->fails_on_deadlock =
                value_choice(value, failure_names, sizeof(char *), error));
}

/* Other profilers count this in milliseconds, so "10" and "10m" are probably slips. */
static void remark_on_interval(Settings *settings, const char *value)
{
    int64_t interval_ns = settings->sampling.schedule.interval_ns;
    g_autofree char *text = g_strstrip(g_ascii_strdown(value, -1));
    int digits = (int)strspn(text, G_CSET_DIGITS ".");
    if (interval_ns >= NS_PER_SECOND && (!text[digits] || g_str_has_suffix(text, "m")))
        g_ptr_array_add(settings->remarks,
                        g_strdup_printf("-i %s is one pause every %.*s %s%s; for milliseconds, "
                                        "write -i %.*sms",
                                        text, digits, text, text[digits] ? "minute" : "second",
                                        digits == 1 && *text == '1' ? "" : "s", digits, text));
}

static bool set_interval(Settings *settings, const char *value, GError **error)
{
    settings->has_interval = true;
    if (!value_duration(value, LEAST_INTERVAL_NS, &settings->sampling.schedule.interval_ns, error))
        return false;
    remark_on_interval(settings, value);
    return true;
}

static bool set_overhead(Settings *settings, const char *value, GError **error)
{
    g_autofree char *text = g_strdelimit(g_strstrip(g_strdup(value)), ",", '.');
    char *unit;
    double percent = g_ascii_strtod(text, &unit);
    unit += strspn(unit, " ");
    settings->sampling.schedule.overhead = percent / 100;
    if (!*unit && percent > 0 && percent < 1)
        return FAIL(error, ERROR_USAGE, "%s could be a share or a percentage; write %s%% or %g%%",
                    text, text, 100 * percent);
    return (percent >= 0.01 && percent <= 100 && (!*unit || g_str_equal(unit, "%"))) ||
           FAIL(error, ERROR_USAGE,
                "give a percentage of one core from 0.01%% to 100%%, such as 1%%");
}

static bool set_freeze(Settings *settings, const char *value, GError **error)
{
    const char *const *mode = value_choice(value, freeze_mode_names, sizeof *mode, error);
    settings->sampling.freeze = mode ? mode - freeze_mode_names : FREEZE_RUNNING;
    return mode;
}

static bool add_rules(Settings *settings, const char *value, GError **error)
{
    g_ptr_array_add(settings->rules_files, (char *)value);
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

DEFINE_FLAG(set_follow, follows, true)
DEFINE_FLAG(set_children, children, true)
DEFINE_FLAG(set_no_children, no_children, true)
DEFINE_FLAG(set_arguments, sampling.whole_arguments, true)
DEFINE_FLAG(set_native, sampling.frames, FRAMES_NATIVE)
DEFINE_FLAG(set_all_frames, sampling.frames, FRAMES_ALL)
DEFINE_FLAG(set_no_jitter, sampling.schedule.jitter, false)

#define SAMPLE COMMAND_SAMPLE
#define REPEATING (COMMAND_SAMPLE | COMMAND_TOP)
#define LIVE (COMMAND_SAMPLE | COMMAND_TOP | COMMAND_DUMP)

/* clang-format off */
const Option sampling_options[] = {
    {"pid", 'p', "PID[,PID...]", LIVE, add_pids, "attach to these; a name stands for every process of that name, and a thread's id selects that thread"},
    {"children", 'c', NULL, LIVE, set_children, "sample their descendants too"},
    {"no-children", 0, NULL, SAMPLE, set_no_children, "sample a COMMAND without its descendants"},
    {"cgroup", 0, "PATH", LIVE, set_cgroup, "sample every process of that cgroup and those below it, present and future"},
    {"follow", 0, NULL, REPEATING, set_follow, "with -p NAME or --cgroup: go on through restarts, and wait when there is no process"},
    {"samples", 'n', "N", SAMPLE, set_samples, "stop after N pauses (200 with -p, unless -d, --every, --follow or --paused is given)"},
    {"duration", 'd', "T", SAMPLE, set_duration, "stop after T, such as 500ms, 30s or 2m"},
    {"delay", 0, "T", LIVE, set_delay, "wait T before the first pause"},
    {"timeout", 0, "T", SAMPLE, set_timeout, "if a COMMAND still runs after T: show every thread's stack, end it and its descendants, and exit 124"},
    {"fail-on", 0, "FAULT", SAMPLE | COMMAND_DUMP, set_fail_on, "deadlock: on one that nothing can break, report and exit 123. A COMMAND is ended; a -p process never is"},
    {"interval", 'i', "T", REPEATING, set_interval, "pause once in each T (10ms; for a COMMAND, 1ms at first). A bare number is seconds"},
    {"overhead", 0, "P%", REPEATING, set_overhead, "lengthen the interval as needed to keep the sampler under P% of one core"},
    {"no-jitter", 0, NULL, REPEATING, set_no_jitter, "pause at even intervals, not at random within them"},
    {"freeze", 0, "WHICH", LIVE, set_freeze, "which threads a pause stops: running (default), all or none; the rest are read in place"},
    {"arguments", 0, NULL, LIVE, set_arguments, "label processes with their whole command lines, which may hold secrets"},
    {"native", 0, NULL, LIVE, set_native, "threads and native frames only: no Python or Java frames, and no goroutines"},
    {"all-frames", 0, NULL, LIVE, set_all_frames, "keep the native frames of Python's interpreter, or of the JVM"},
    {"rules", 0, "FILE", LIVE, add_rules, "more rules that say which functions are locks, idle waits or wrappers"},
    {"debug-dir", 0, "DIR", LIVE, add_debug_directory, "look for debug files here, not in /usr/lib/debug"},
    {"debuginfod", 0, NULL, LIVE, set_debuginfod, "download debug files from $DEBUGINFOD_URLS"},
    {0},
};
/* clang-format on */
