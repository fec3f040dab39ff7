/* --help, made from the tables of commands and options. */
#pragma once

#include "cli/commands/commands.h"

/* Lists the options that `command` takes. */
char *help_text(const Command *command);
