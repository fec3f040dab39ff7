#include "cli/windows.h"

static void add_weighed_pause(const Pause *pause, const Weight *weights, void *data);

Windows *windows_new(Outputs *outputs, Catalog *catalog, const ReportOptions *options,
                     int64_t length_ns, bool is_live)
{
    ProfileOptions folding = report_profile_options(options);
    Windows *windows = g_new(Windows, 1);
    *windows = (Windows){outputs, *options, .length_ns = length_ns};
    windows->options.is_window = true;
    if (!is_live && !folding.unweighted) {
        windows->weigher = weigher_new(catalog, add_weighed_pause, windows);
        folding.unweighted = true;
    }
    windows->profile = profile_new(catalog, &folding);
    return windows;
}

void windows_free(Windows *windows)
{
    g_clear_pointer(&windows->weigher, weigher_free);
    profile_free(windows->profile);
    g_free(windows);
}

static void print_window(Windows *windows)
{
    windows->options.window_start_ns = MAX(windows->end_ns - windows->length_ns, 0);
    outputs_write_report(windows->outputs, windows->profile, &windows->options, DELIVERY_WINDOW);
    profile_clear(windows->profile);
    windows->any_printed = true;
}

void windows_end(Windows *windows)
{
    profile_settle(windows->profile);
    if (windows->profile->total.pauses)
        print_window(windows);
}

static void add_weighed_pause(const Pause *pause, const Weight *weights, void *data)
{
    Windows *windows = data;
    /* A pause belongs to the window that holds its middle. */
    int64_t middle_ns = pause->time_ns - pause->weight_ns / 2;
    if (middle_ns >= windows->end_ns) {
        windows_end(windows);
        int64_t into_ns = MAX(middle_ns - windows->options.from_ns, 0) % windows->length_ns;
        windows->end_ns = MAX(middle_ns, windows->options.from_ns) - into_ns + windows->length_ns;
    }
    if (weights)
        profile_add_weighed_pause(pause, weights, windows->profile);
    else
        profile_add_pause(windows->profile, pause);
    if (pause->time_ns >= windows->end_ns)
        windows_end(windows);
}

void windows_add_pause(Windows *windows, const Pause *pause)
{
    if (windows->weigher)
        weigher_add_pause(windows->weigher, pause);
    else
        add_weighed_pause(pause, NULL, windows);
}

bool windows_finish(Windows *windows)
{
    if (windows->weigher)
        weigher_flush(windows->weigher);
    windows_end(windows);
    /* An empty one at least says why there is nothing. */
    if (!windows->any_printed)
        print_window(windows);
    return outputs_flush(windows->outputs, true);
}
