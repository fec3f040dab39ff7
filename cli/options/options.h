/* The tables of options, from which both parsing and --help are made. */
#pragma once

#include "cli/settings.h"

typedef struct {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* what --help calls its value; NULL for a flag */
    unsigned commands; /* the CommandBit of each that takes it */
    bool (*apply)(Settings *settings, const char *value, GError **error);
    const char *help;
} Option;

/* Each ends in an entry with no name. */
extern const Option sampling_options[];
extern const Option recording_options[];
extern const Option repeating_options[];
extern const Option selecting_options[];
extern const Option viewing_options[];
extern const Option output_options[];

/* What --fail-on takes. It ends in NULL. */
extern const char *const failure_names[];

/* Gives each output its format. */
bool output_options_resolve(Settings *settings, GError **error);

/* The name of an output's format that is neither text nor JSON, or NULL. */
const char *output_options_find_export(const Settings *settings);

/* These refuse combinations that make no sense, once the defaults are filled in. */
bool selecting_options_check(const Settings *settings, GError **error);
bool recording_options_check(const Settings *settings, GError **error);
bool viewing_options_check(const Settings *settings, GError **error);

/* Appends a GRegex, to an array that is made on first use. */
bool options_add_pattern(GPtrArray **patterns, const char *value, GError **error);

typedef struct {
    const char *heading; /* starts a section of --help; or NULL */
    const Option *options;
} OptionGroup;

/* It ends in an entry with no options. */
extern const OptionGroup option_groups[];

#define DEFINE_FLAG(name, field, state)                                                            \
    static bool name(Settings *settings, const char *value, GError **error)                        \
    {                                                                                              \
        (void)value, (void)error;                                                                  \
        settings->field = state;                                                                   \
        return true;                                                                               \
    }
