#include "cli/commands/commands.h"
#include "cli/crash.h"
#include "cli/front.h"
#include "cli/options/arguments.h"
#include "cli/options/help.h"
#include "cli/output.h"
#include "cli/signals.h"
#include "cli/stream.h"
#include "profile/error.h"

#include <errno.h>
#include <unistd.h>

static int print(const char *text)
{
    if (stream_write_all(STDOUT_FILENO, text, strlen(text)))
        return EXIT_SUCCESS;
    output_tell_failure(&(Output){.fd = STDOUT_FILENO, .failure = errno}, "");
    return EXIT_FAILURE;
}

static int run(Settings *settings, GError **error)
{
    if (settings->help) {
        g_autofree char *help = help_text(settings->command);
        return print(help);
    }
    if (settings->version)
        return print("stackpause " STACKPAUSE_VERSION "\n");
    FOR_EACH (const char, remark, settings->remarks)
        output_message("%s", remark);
    return settings->command->run(settings, error);
}

static int status_for(const GError *error, bool launching)
{
    switch (error->code) {
    case ERROR_USAGE:
        return launching ? EXIT_LAUNCH_FAILED : EXIT_USAGE;
    case ERROR_NOT_EXECUTABLE:
        return EXIT_NOT_EXECUTABLE;
    case ERROR_NOT_FOUND:
        return EXIT_NOT_FOUND;
    default:
        return launching ? EXIT_LAUNCH_FAILED : EXIT_FAILURE;
    }
}

/* A script must be able to tell our failure from its command's, and many commands exit with 2. */
static bool is_launch(char **arguments, const Settings *settings, bool parsed)
{
    if (parsed)
        return settings->launch;
    return settings->command->bit == COMMAND_SAMPLE && !settings_attach(settings) &&
           g_strv_contains((const char *const *)arguments, "--");
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_auto(Settings) settings;
    if (argc < 1)
        _exit(EXIT_USAGE);
    stream_reserve_standard();
    crash_prepare();
    argv = front_copy_arguments(argv);
    bool parsed = arguments_parse(argv, &settings, &error);
    int status = parsed ? run(&settings, &error) : EXIT_USAGE;
    if (error) {
        output_message("%s", error->message);
        status = status_for(error, is_launch(argv, &settings, parsed));
    }
    crash_note_finish();
    signals_end(status);
    return status;
}
