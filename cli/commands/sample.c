/* Attach or launch, sample, and print the result. */
#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "cli/saver.h"
#include "cli/session.h"
#include "cli/stream.h"
#include "cli/watchdog.h"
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
    Watchdog watchdog;
    Profile *profile; /* of the whole run */
    Windows *windows; /* NULL without --every */
    int64_t kept_since_ns;
    int64_t last_pause_ns;
    bool asked; /* for the result so far */
} Results;

static void results_clear(Results *results)
{
    saver_clear(&results->saver);
    watchdog_clear(&results->watchdog);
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
    watchdog_begin(&results->watchdog, settings, session->catalog);
    return true;
}

static void add_pause(const Pause *pause, void *data)
{
    Results *results = data;
    const Settings *settings = results->settings;
    saver_add_pause(&results->saver, pause);
    /* A run that bounds its disk may last for months, so its result so far is bounded too. */
    if (settings->keep && (uint64_t)((pause->time_ns - results->kept_since_ns) /
                                     settings->every_ns) >= settings->keep) {
        profile_settle(results->profile);
        profile_clear(results->profile);
        results->kept_since_ns = pause->time_ns;
    }
    profile_add_pause(results->profile, pause);
    watchdog_add_pause(&results->watchdog, pause);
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

/* False if the watchdog ends the run, or there is nobody left to sample for. It never waits for the
 * worker, which may be loading symbols: the main thread has the pause thread to watch. */
static bool tend(Results *results, Session *session)
{
    if (watchdog_check_time(&results->watchdog, session->launch.started_ns))
        return false;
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
    wanted = !watchdog_check_deadlocks(&results->watchdog) &&
             (wanted || results->settings->timeout_ns || results->watchdog.profile);
    g_mutex_unlock(&session->mutex);
    return wanted;
}

/* What was being written all along does not outlast -d, Ctrl-C or the watchdog, if its reader has
 * stalled. */
static bool finish(Results *results, const Session *session)
{
    const Settings *settings = results->settings;
    ReportOptions options = settings->report;
    options.adds_dump = results->watchdog.status;
    int hurry = settings->sampling.duration_ns || session->was_interrupted || options.adds_dump;
    stream_hurry(hurry);
    bool written = saver_finish(&results->saver);
    outputs_flush(results->aside, true);
    if (results->windows) {
        written &= windows_finish(results->windows);
    } else {
        stream_hurry(written && !options.adds_dump ? -hurry : 0);
        written &=
            outputs_write_report(results->outputs, results->profile, &options, DELIVERY_FINAL);
    }
    if (options.adds_dump && (results->windows || output_options_find_export(settings))) {
        options = settings->report;
        options.view = &report_dump_view;
        outputs_write_report(results->aside, results->profile, &options, DELIVERY_FINAL);
    }
    return written;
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
    Watchdog *watchdog = &results.watchdog;
    if (session.launch.ended)
        watchdog->status = 0;
    else if (!settings->launch && watchdog->profile &&
             watchdog_confirms(watchdog->profile, 0, NULL))
        watchdog->status = EXIT_DEADLOCKED;
    watchdog_add_note(watchdog, session.catalog);
    bool written = finish(&results, &session);
    if (watchdog->status && settings->launch) {
        output_tell_harm(session.catalog);
        watchdog_end_command(watchdog);
    }
    int status = watchdog->status ?: session_await_command(&session);
    return status || written ? status : settings->launch ? EXIT_LAUNCH_FAILED : EXIT_FAILURE;
}
