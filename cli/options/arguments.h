/* Turns the command line into settings. */
#pragma once

#include "cli/settings.h"

/* `settings` must be cleared afterwards, whatever the result. */
bool arguments_parse(char **arguments, Settings *settings, GError **error);
