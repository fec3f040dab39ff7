/* Where the result goes, and in which format. */
#include "cli/options/options.h"
#include "cli/options/values.h"

static bool set_output(Settings *settings, const char *value, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(value, -1);
    settings->output = value;
    /* perf record has taught people -o, and a listing cannot be turned into a recording later. */
    if (g_str_has_suffix(lower, ".sp") || g_str_has_suffix(lower, ".sp.gz"))
        return FAIL(error, ERROR_USAGE,
                    "%s is a recording's name, and only --save writes those; for the result, give "
                    "a name such as out.txt or out.html",
                    value);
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
     "write text, json, html, folded, pprof, speedscope or trace"},
    {"help", 'h', NULL, COMMAND_ANY, set_help, "show this help"},
    {"version", 'V', NULL, COMMAND_ANY, set_version, "show the version"},
    {0},
};
/* clang-format on */
