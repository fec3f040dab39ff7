/* The table of options, from which both parsing and --help are made. */
#pragma once

#include "cli/settings.h"

typedef struct {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* what --help calls its value; NULL for a flag */
    unsigned commands; /* the Command bits that take it */
    bool (*apply)(Settings *settings, const char *value, GError **error);
    const char *help;
    const char *heading; /* starts a section of --help; or NULL */
} Option;

/* Ends in an entry with no name. */
extern const Option options[];
