#include "cli/windows.h"

Windows *windows_new(Outputs *outputs, const Catalog *catalog, const ReportOptions *options,
                     int64_t length_ns)
{
    ProfileOptions folding = report_profile_options(options);
    Windows *windows = g_new(Windows, 1);
    *windows = (Windows){outputs, *options, profile_new(catalog, &folding), length_ns, 0, false};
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
    outputs_write_report(windows->outputs, windows->profile, &windows->options, DELIVERY_WINDOW);
    profile_clear(windows->profile);
    windows->any_printed = true;
}

void windows_end(Windows *windows)
{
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
    /* An empty one at least says why there is nothing. */
    if (windows->profile->total.pauses || !windows->any_printed)
        print_window(windows);
    return outputs_flush(windows->outputs, true);
}
