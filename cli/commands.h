/* The commands. Each gives the exit status, or sets `error`. */
#pragma once

#include "cli/settings.h"

enum {
    EXIT_USAGE = 2,
    EXIT_LAUNCH_FAILED = 125,
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127
};

int command_sample(Settings *settings, GError **error);
int command_dump(Settings *settings, GError **error);
