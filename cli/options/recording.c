/* When to sample, and what to keep. */
#include "cli/options/options.h"
#include "cli/options/values.h"
#include "cli/series.h"

static bool set_save(Settings *settings, const char *value, GError **error)
{
    if (settings->save && !g_str_equal(settings->save, value))
        g_ptr_array_add(settings->remarks,
                        g_strdup_printf("--save %s is not written, since a run makes one "
                                        "recording; copy %s afterwards",
                                        settings->save, value));
    settings->save = value;
    if (!*value)
        return FAIL(error, ERROR_USAGE, "the name is empty; give a file, such as run.sp");
    g_autofree char *path = series_expand(value, 0, "", error);
    return path;
}

static bool set_every(Settings *settings, const char *value, GError **error)
{
    return value_duration(value, NS_PER_MS, &settings->every_ns, error);
}

static bool set_keep(Settings *settings, const char *value, GError **error)
{
    return value_count(value, 1000000, &settings->keep, error);
}

bool recording_options_check(const Settings *settings, GError **error)
{
    bool has_series = series_is_named(settings->save);
    FOR_EACH_VALUE (const Destination, to, settings->destinations) {
        bool is_series = series_is_named(to->path);
        g_autofree char *path = is_series ? series_expand(to->path, 0, "", error) : NULL;
        has_series |= is_series;
        if (is_series && !path)
            return false;
        if (settings->every_ns && !is_series && format_is_export(to->format))
            return FAIL(error, ERROR_USAGE,
                        "--every writes text or json, or a file for each stretch; for %s, put %%t "
                        "in the name of -o",
                        to->format->name);
    }
    return !settings->keep || (settings->every_ns && has_series) ||
           FAIL(error, ERROR_USAGE,
                "--keep bounds a series of files; add --every T, and %%t in the name of --save or "
                "-o");
}

DEFINE_FLAG(set_paused, sampling.paused, true)

/* clang-format off */
const Option recording_options[] = {
    {"paused", 0, NULL, COMMAND_SAMPLE, set_paused, "start with sampling off; each SIGUSR1 switches it on or off"},
    {"save", 0, "FILE", COMMAND_SAMPLE, set_save, "also write a recording, for report and diff; %p is the pid, %h the host, %r the MPI rank, %t the time"},
    {0},
};

const Option repeating_options[] = {
    {"every", 0, "T", COMMAND_SAMPLE | COMMAND_REPORT, set_every, "print a separate result for each T, as text or json. With %t in the name of --save or -o, each T gets a file"},
    {"keep", 0, "N", COMMAND_SAMPLE | COMMAND_REPORT, set_keep, "of the files that %t makes, keep only the last N"},
    {0},
};
/* clang-format on */
