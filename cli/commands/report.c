/* Any view of one recording, or of several merged. */
#include "cli/commands/commands.h"
#include "cli/inputs.h"
#include "cli/windows.h"
#include "profile/recording/writer.h"

#include <unistd.h>

typedef struct {
    const Settings *settings;
    Catalog *catalog;
    Profile *profile;
    Windows *windows; /* NULL without --every */
    uint64_t pauses;  /* of the run being read */
    uint32_t run;
} Reading;

/* Windows are printed as they are read, so those of runs made side by side cannot be merged. */
static bool refuse_several(GError **error)
{
    return FAIL(error, ERROR_USAGE, "--every takes one run; for several, use --by time --step T");
}

static void begin_run(uint32_t run, void *data)
{
    Reading *reading = data;
    reading->pauses = 0;
    reading->run = run;
    profile_begin_run(reading->profile, run);
}

static void note_coarse_counters(const Reading *reading, int64_t from_ns)
{
    const Settings *settings = reading->settings;
    const ReportOptions *options = &settings->report;
    int64_t cuts_ns[] = {settings->every_ns, options->step_ns, options->from_ns, options->to_ns};
    bool splits_steps = false;
    for (size_t i = 0; i < G_N_ELEMENTS(cuts_ns); i++)
        splits_steps |= cuts_ns[i] % RECORDING_COUNTER_STEP_NS != 0;
    if (splits_steps && (!options->to_ns || options->to_ns > from_ns))
        catalog_add_note(
            reading->catalog, "coarse-counters",
            "After its first 1,000 pauses a recording has user, system and queued time "
            "only for each 100 ms. Give times that are multiples of that.");
}

static void add_pause(const Pause *pause, void *data)
{
    Reading *reading = data;
    if (!reading->windows)
        profile_add_pause(reading->profile, pause);
    else if (reading->run == 1)
        windows_add_pause(reading->windows, pause);
    if (++reading->pauses == RECORDING_EXACT_PAUSES + 1)
        note_coarse_counters(reading, pause->time_ns - pause->weight_ns);
}

static bool report(Settings *settings, Outputs *outputs, GError **error)
{
    GPtrArray *paths = settings->inputs;
    g_auto(Sequel) sequel = {0};
    if (!inputs_sort(paths) && settings->every_ns && paths->len > 1)
        return refuse_several(error);
    if (!inputs_place_moments(settings, paths->pdata[0], paths->pdata[paths->len - 1],
                              &settings->report, error))
        return false;
    ProfileOptions folding = report_profile_options(&settings->report);
    g_autoptr(Catalog) catalog = catalog_new();
    g_autoptr(Profile) profile = profile_new(catalog, &folding);
    g_autoptr(Windows) windows =
        settings->every_ns
            ? windows_new(outputs, catalog, &settings->report, settings->every_ns, false)
            : NULL;
    Reading reading = {settings, catalog, profile, windows, 0, 0};
    for (guint i = 0; i < settings->inputs->len; i++) {
        if (!inputs_read(settings->inputs->pdata[i], catalog,
                         &(RecordingListener){begin_run, add_pause, &reading, &sequel}, error))
            return false;
    }
    if (windows && reading.run > 1)
        return refuse_several(error);
    output_tell_harm(catalog);
    return windows ? windows_finish(windows)
                   : outputs_write_report(outputs, profile, &settings->report, DELIVERY_FINAL);
}

int command_report(Settings *settings, GError **error)
{
    g_autoptr(Outputs) outputs = NULL;
    if (!settings->inputs->len)
        g_ptr_array_add(settings->inputs, "-");
    bool succeeded = inputs_check(settings, false, error) &&
                     (outputs = outputs_open(settings, STDOUT_FILENO, error)) &&
                     report(settings, outputs, error);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
