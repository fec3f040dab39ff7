/* Attach or launch, sample, and print the result. */
#include "cli/commands/commands.h"
#include "cli/saver.h"
#include "cli/session.h"
#include "cli/stream.h"
#include "cli/windows.h"
#include "sampler/linux/clock.h"

#include <unistd.h>

/* Once sampling is switched off, the pauses still queued arrive within this long. */
#define DRAIN_NS (200 * NS_PER_MS)

/* All but `settings` and `asked` is guarded by the session's mutex. */
typedef struct {
    const Settings *settings;
    Outputs *outputs;
    Outputs *aside; /* for a result so far that would break up the output */
    Saver saver;
    Profile *profile; /* of the whole run */
    Windows *windows; /* NULL without --every */
    int64_t last_pause_ns;
    bool asked; /* for the result so far */
} Results;

static void results_clear(Results *results)
{
    saver_clear(&results->saver);
    g_clear_pointer(&results->windows, windows_free);
    g_clear_pointer(&results->profile, profile_free);
    g_clear_pointer(&results->outputs, g_array_unref);
    g_clear_pointer(&results->aside, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Results, results_clear)

/* Beside windows, the whole run is kept only for SIGUSR2's listing, which needs no timeline. */
static ReportOptions options_so_far(const Results *results)
{
    ReportOptions options = results->settings->report;
    if (results->windows)
        options.format = report_formats;
    if (results->windows && options.view->needs_timeline)
        options.view = report_views;
    return options;
}

static bool prepare(Results *results, const Session *session, GError **error)
{
    const Settings *settings = results->settings;
    bool stdout_taken = settings->launch || g_strcmp0(settings->save, "-") == 0;
    results->aside = outputs_open_aside();
    results->outputs = outputs_open(settings, stdout_taken ? STDERR_FILENO : STDOUT_FILENO, error);
    if (!results->outputs ||
        !saver_prepare(&results->saver, settings,
                       session->pids ? g_array_index(session->pids, int, 0) : 0, error))
        return false;
    FOR_EACH_VALUE (const Output, output, results->outputs) {
        if (settings->save && output_is_same_file(output, &results->saver.file))
            return FAIL(error, ERROR_USAGE,
                        "the result and --save %s would go to the same file; give two",
                        settings->save);
    }
    if (settings->every_ns)
        results->windows = windows_new(results->outputs, session->catalog, &settings->report,
                                       settings->every_ns, true);
    ReportOptions options = results->windows ? options_so_far(results) : settings->report;
    ProfileOptions folding = report_profile_options(&options);
    results->profile = profile_new(session->catalog, &folding);
    return true;
}

static void add_pause(const Pause *pause, void *data)
{
    Results *results = data;
    saver_add_pause(&results->saver, pause);
    profile_add_pause(results->profile, pause);
    if (results->windows)
        windows_add_pause(results->windows, pause);
    results->last_pause_ns = clock_now();
}

static bool start(Results *results, Session *session, GError **error)
{
    g_mutex_lock(&session->mutex);
    bool started =
        session_start(session, (Listener){.on_pause = add_pause, .data = results}, error);
    if (started)
        saver_begin(&results->saver, session->catalog);
    /* Windows are printed by the worker, at any moment, and show the progress themselves. */
    session->progress.enabled &= !results->windows || !outputs_have_terminal(results->outputs);
    g_mutex_unlock(&session->mutex);
    return started;
}

static void write_so_far(Results *results)
{
    ReportOptions options = options_so_far(results);
    bool aside = results->windows || !outputs_take_result_so_far(results->outputs);
    if (!results->last_pause_ns && (aside || options.format == report_formats)) {
        output_message("there is no result yet, since no pause has been made");
        return;
    }
    outputs_write_report(aside ? results->aside : results->outputs, results->profile, &options,
                         DELIVERY_SO_FAR);
}

/* False if there is nobody left to sample for. It never waits for the worker, which may be loading
 * symbols: the main thread has the pause thread to watch. */
static bool tend(Results *results, Session *session)
{
    if (!g_mutex_trylock(&session->mutex))
        return true;
    saver_tick(&results->saver);
    outputs_flush(results->outputs, false);
    outputs_flush(results->aside, false);
    if (results->windows && session->off && clock_now() - results->last_pause_ns > DRAIN_NS)
        windows_end(results->windows);
    if (results->asked) {
        progress_clear(&session->progress);
        write_so_far(results);
    }
    results->asked = false;
    bool wanted =
        !results->windows || !outputs_are_abandoned(results->outputs) || results->settings->save;
    g_mutex_unlock(&session->mutex);
    return wanted;
}

/* What was being written all along does not outlast -d or Ctrl-C, if its reader has stalled. */
static bool finish(Results *results, const Session *session)
{
    const Settings *settings = results->settings;
    int hurry = settings->sampling.duration_ns || session->was_interrupted;
    stream_hurry(hurry);
    bool written = saver_finish(&results->saver);
    outputs_flush(results->aside, true);
    if (results->windows)
        return windows_finish(results->windows) && written;
    stream_hurry(written ? -hurry : 0);
    return outputs_write_report(results->outputs, results->profile, &settings->report,
                                DELIVERY_FINAL) &&
           written;
}

int command_sample(Settings *settings, GError **error)
{
    g_auto(Results) results = {.settings = settings};
    g_auto(Session) session;
    if (!session_prepare(&session, settings, error) || !prepare(&results, &session, error) ||
        !start(&results, &session, error))
        return EXIT_FAILURE;
    for (SessionState state; (state = session_step(&session, -1)) != SESSION_ENDED;) {
        results.asked |= state == SESSION_ASKS_REPORT;
        if (!tend(&results, &session))
            break;
    }
    session_finish(&session);
    if (settings->sampling.paused && !sampler_pauses(session.sampler))
        output_message("sampling was off throughout; with --paused, SIGUSR1 switches it on");
    bool written = finish(&results, &session);
    int status = session_await_command(&session);
    return status || written ? status : settings->launch ? EXIT_LAUNCH_FAILED : EXIT_FAILURE;
}
