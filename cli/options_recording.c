/* When to sample, and what to keep. */
#include "cli/options.h"
#include "cli/saver.h"
#include "cli/values.h"

static bool set_save(Settings *settings, const char *value, GError **error)
{
    settings->save = value;
    if (!*value)
        return FAIL(error, ERROR_USAGE, "the name is empty; give a file, such as run.sp");
    g_autofree char *path = saver_expand(value, 0, error);
    return path;
}

static bool set_every(Settings *settings, const char *value, GError **error)
{
    return value_duration(value, NS_PER_MS, &settings->every_ns, error);
}

DEFINE_FLAG(set_paused, sampling.paused, true)

/* clang-format off */
const Option recording_options[] = {
    {"paused", 0, NULL, COMMAND_SAMPLE, set_paused, "start with sampling off; SIGUSR1 switches it"},
    {"save", 0, "FILE", COMMAND_SAMPLE, set_save, "also write a recording; %p pid, %h host, %r rank"},
    {"every", 0, "T", COMMAND_SAMPLE | COMMAND_REPORT, set_every, "print the view for each window of T as it ends"},
    {0},
};
/* clang-format on */
