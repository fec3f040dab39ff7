/* The commands, each in a file of its own. */
#pragma once

#include "cli/settings.h"

enum {
    EXIT_USAGE = 2,
    EXIT_DEADLOCKED = 123,
    EXIT_TIMED_OUT = 124,
    EXIT_LAUNCH_FAILED = 125,
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127
};

struct Command {
    const char *name; /* NULL for the default */
    CommandBit bit;
    /* Gives the exit status, or sets `error`. */
    int (*run)(Settings *settings, GError **error);
    /* For --help, the man page and the completions. */
    const char *operands;
    const char *summary;
    const char *about;
};

/* The first is the default. It ends in an entry with no `run`. */
extern const Command commands[];

int command_sample(Settings *settings, GError **error);
int command_dump(Settings *settings, GError **error);
int command_report(Settings *settings, GError **error);
int command_diff(Settings *settings, GError **error);
int command_top(Settings *settings, GError **error);
