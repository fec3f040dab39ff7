#include "cli/windows.h"

#include "profile/recording/writer.h"

bool windows_check(const ReportOptions *options, GError **error)
{
    const char *format = options->format->name;
    return g_str_equal(format, "text") || g_str_equal(format, "json") ||
           FAIL(error, ERROR_USAGE,
                "--every writes text or json; for %s, use --save and then report --from T --to T",
                format);
}

Windows *windows_new(Output *output, Catalog *catalog, const ReportOptions *options,
                     int64_t length_ns)
{
    ProfileOptions folding = report_profile_options(options);
    /* A recording's counters cannot be split between such windows. */
    folding.unweighted |=
        length_ns % RECORDING_COUNTER_STEP_NS || options->from_ns % RECORDING_COUNTER_STEP_NS;
    Windows *windows = g_new(Windows, 1);
    *windows = (Windows){output, *options, profile_new(catalog, &folding), length_ns, 0, false};
    windows->options.is_window = true;
    return windows;
}

void windows_free(Windows *windows)
{
    profile_free(windows->profile);
    g_free(windows);
}

static void print_window(Windows *windows)
{
    output_append_report(windows->output, windows->profile, &windows->options);
    profile_clear(windows->profile);
    windows->any_printed = true;
}

void windows_end(Windows *windows)
{
    profile_settle(windows->profile);
    if (windows->profile->total.pauses)
        print_window(windows);
}

void windows_add_pause(Windows *windows, const Pause *pause)
{
    /* A pause belongs to the window that holds its middle. */
    int64_t middle_ns = pause->time_ns - pause->weight_ns / 2;
    if (middle_ns >= windows->end_ns) {
        windows_end(windows);
        int64_t into_ns = MAX(middle_ns - windows->options.from_ns, 0) % windows->length_ns;
        windows->end_ns = MAX(middle_ns, windows->options.from_ns) - into_ns + windows->length_ns;
    }
    profile_add_pause(windows->profile, pause);
    if (pause->time_ns >= windows->end_ns)
        windows_end(windows);
}

bool windows_finish(Windows *windows)
{
    windows_end(windows);
    /* An empty one at least says why there is nothing. */
    if (!windows->any_printed)
        print_window(windows);
    return !windows->output->failed;
}
