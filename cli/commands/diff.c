/* Compares two recordings, site by site. */
#include "report/diff/diff.h"
#include "cli/commands/commands.h"
#include "cli/inputs.h"
#include "cli/options/options.h"
#include "cli/outputs.h"

#include <unistd.h>

static bool check(const Settings *settings, GError **error)
{
    const char *format = output_options_find_export(settings);
    if (settings->inputs->len != SIDE_COUNT)
        return FAIL(error, ERROR_USAGE, "diff needs two recordings: stackpause diff BEFORE AFTER");
    return !format ||
           FAIL(error, ERROR_USAGE,
                "diff writes text or json, not %s; use .txt or .json, or give that to -f", format);
}

static void begin_run(uint32_t run, void *profile)
{
    profile_begin_run(profile, run);
}

static void add_pause(const Pause *pause, void *profile)
{
    profile_add_pause(profile, pause);
}

static bool read_side(const Settings *settings, int side, Catalog *catalog, Profile *profile,
                      GError **error)
{
    const char *path = settings->inputs->pdata[side];
    ReportOptions options = settings->report;
    if (!inputs_place_moments(settings, path, path, &options, error))
        return false;
    profile->options = report_profile_options(&options);
    RecordingListener listener = {begin_run, add_pause, .data = profile};
    bool has_window = profile->options.from_ns || profile->options.to_ns;
    if (!inputs_read(path, catalog, &listener, error))
        return false;
    profile_settle(profile);
    return profile->total.pauses ||
           FAIL(error, ERROR_FAILED, "%s has no pause to compare; %s", path,
                has_window ? "widen --from and --to" : "record it for longer");
}

static void render(Page *page, const ReportOptions *options, void *data)
{
    Profile **sides = data;
    diff_write(page, sides[BEFORE], sides[AFTER], options);
}

int command_diff(Settings *settings, GError **error)
{
    ProfileOptions folding = report_profile_options(&settings->report);
    g_autoptr(Outputs) outputs = NULL;
    g_autoptr(Catalog) before_catalog = catalog_new();
    g_autoptr(Catalog) after_catalog = catalog_new();
    g_autoptr(Profile) before = profile_new(before_catalog, &folding);
    g_autoptr(Profile) after = profile_new(after_catalog, &folding);
    if (!check(settings, error) || !inputs_check(settings, true, error) ||
        !(outputs = outputs_open(settings, STDOUT_FILENO, error)) ||
        !read_side(settings, BEFORE, before_catalog, before, error) ||
        !read_side(settings, AFTER, after_catalog, after, error))
        return EXIT_FAILURE;
    Profile *sides[] = {[BEFORE] = before, [AFTER] = after};
    return outputs_write(outputs, render, sides, &settings->report) ? EXIT_SUCCESS : EXIT_FAILURE;
}
