/* Attach or launch, sample, and print the result. */
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/session.h"

#include <unistd.h>

static void add_pause(const Pause *pause, void *data)
{
    Profile *profile = data;
    profile_add_pause(profile, pause);
}

int command_sample(Settings *settings, GError **error)
{
    g_auto(Output) output = {0};
    g_autoptr(Profile) profile = NULL;
    g_auto(Session) session;
    if (!session_prepare(&session, settings, error) ||
        !output_open(&output, settings->output, settings->launch ? STDERR_FILENO : STDOUT_FILENO,
                     error))
        return EXIT_FAILURE;
    ProfileOptions folding = report_profile_options(&settings->report);
    profile = profile_new(session.catalog, &folding);
    if (!session_start(&session, (Listener){.on_pause = add_pause, .data = profile}, error))
        return EXIT_FAILURE;
    while (session_step(&session, -1) != SESSION_ENDED)
        continue;
    session_finish(&session);
    bool written = output_write_report(&output, profile, &settings->report);
    int status = session_await_command(&session);
    return status || written ? status : settings->launch ? EXIT_LAUNCH_FAILED : EXIT_FAILURE;
}
