/* The listing over the last few seconds, live. */
#include "cli/commands.h"
#include "profile/error.h"

int command_top(Settings *settings, GError **error)
{
    (void)settings;
    return FAIL(error, ERROR_USAGE, "top is not built yet");
}
