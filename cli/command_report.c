/* Any view of one recording, or of several merged. */
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/windows.h"

#include <unistd.h>

static void begin_run(uint32_t run, void *data)
{
    Windows *windows = data;
    windows_end(windows);
    windows->end_ns = 0;
    profile_begin_run(windows->profile, run);
}

static void add_pause(const Pause *pause, void *windows)
{
    windows_add_pause(windows, pause);
}

static bool report_windows(const Settings *settings, Output *output, GError **error)
{
    g_autoptr(Catalog) catalog = catalog_new();
    g_autoptr(Windows) windows =
        windows_new(output, catalog, &settings->report, settings->every_ns);
    if (settings->inputs->len > 1)
        return FAIL(error, ERROR_USAGE,
                    "--every takes one recording; for several, use --by time --step T");
    return inputs_read(settings->inputs->pdata[0], catalog,
                       &(RecordingListener){begin_run, add_pause, windows}, error) &&
           windows_finish(windows);
}

static bool report_whole(const Settings *settings, Output *output, GError **error)
{
    ProfileOptions folding = report_profile_options(&settings->report);
    g_autoptr(Catalog) catalog = catalog_new();
    g_autoptr(Profile) profile = profile_new(catalog, &folding);
    RecordingListener listener = inputs_listener(profile);
    for (guint i = 0; i < settings->inputs->len; i++) {
        if (!inputs_read(settings->inputs->pdata[i], catalog, &listener, error))
            return false;
    }
    return output_write_report(output, profile, &settings->report);
}

int command_report(Settings *settings, GError **error)
{
    g_auto(Output) output = {0};
    if (!settings->inputs->len)
        g_ptr_array_add(settings->inputs, "-");
    bool succeeded = output_open(&output, settings->output, STDOUT_FILENO, error) &&
                     output_check_format(&output, settings->report.format, error) &&
                     inputs_check(settings->inputs, &output, false, error) &&
                     (settings->every_ns ? report_windows : report_whole)(settings, &output, error);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
