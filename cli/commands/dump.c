/* Every thread's state and stack at one pause. */
#include "cli/commands/commands.h"
#include "cli/outputs.h"
#include "cli/session.h"
#include "cli/watchdog.h"

#include <unistd.h>

/* One reading cannot prove a deadlock, nor place a running holder. So there are three in quick
 * succession, and the last is shown. */
enum {
    READINGS = 3
};
#define READING_INTERVAL_NS NS_PER_MS

static void keep_latest(const Pause *pause, void *data)
{
    Profile *profile = data;
    profile_clear(profile);
    profile_add_pause(profile, pause);
}

int command_dump(Settings *settings, GError **error)
{
    g_autoptr(Outputs) outputs = NULL;
    g_autoptr(Profile) profile = NULL;
    g_auto(Session) session;
    settings->sampling.max_pauses = READINGS;
    settings->sampling.schedule = (ScheduleOptions){.interval_ns = READING_INTERVAL_NS};
    settings->report.view = &report_dump_view;
    settings->sampling.is_dump = true;
    settings->report.filter.idle = true;
    if (!session_prepare(&session, settings, error) ||
        !(outputs = outputs_open(settings, STDOUT_FILENO, error)))
        return EXIT_FAILURE;
    SymbolizerOptions *symbols = &settings->sampling.symbols;
    symbols->omits_libc_lines = !session.debug_directories[0] && !symbols->debuginfod;
    ProfileOptions folding = report_profile_options(&settings->report);
    profile = profile_new(session.catalog, &folding);
    if (!session_start(&session, (Listener){.on_pause = keep_latest, .data = profile}, error))
        return EXIT_FAILURE;
    while (session_step(&session, -1) != SESSION_ENDED)
        continue;
    session_finish(&session);
    bool written = outputs_write_report(outputs, profile, &settings->report, DELIVERY_FINAL);
    if (settings->fails_on_deadlock && watchdog_confirms(profile, 0, NULL))
        return EXIT_DEADLOCKED;
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
