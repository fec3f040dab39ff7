/* Where the result goes, and in which format. */
#include "cli/options.h"
#include "cli/values.h"

static bool set_output(Settings *settings, const char *value, GError **error)
{
    settings->output = value;
    return *value ||
           FAIL(error, ERROR_USAGE, "the name is empty; give a file, or - for standard output");
}

static bool set_format(Settings *settings, const char *value, GError **error)
{
    return (settings->report.format = value_choice(value, report_formats, sizeof(Format), error));
}

DEFINE_FLAG(set_help, help, true)
DEFINE_FLAG(set_version, version, true)

#define WRITING (COMMAND_ANY & ~COMMAND_TOP)

/* clang-format off */
const Option output_options[] = {
    {"output", 'o', "FILE", WRITING, set_output, "write to FILE, in the format that its extension names; - is standard output"},
    {"format", 'f', "FORMAT", WRITING, set_format,
     "text, json, html, folded, pprof, speedscope or trace"},
    {"help", 'h', NULL, COMMAND_ANY, set_help, "show this help"},
    {"version", 'V', NULL, COMMAND_ANY, set_version, "show the version"},
    {0},
};
/* clang-format on */
