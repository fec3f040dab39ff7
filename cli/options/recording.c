/* When to sample, and what to keep. */
#include "cli/options/options.h"
#include "cli/options/values.h"
#include "cli/saver.h"

static bool set_save(Settings *settings, const char *value, GError **error)
{
    if (settings->save && !g_str_equal(settings->save, value))
        g_ptr_array_add(settings->remarks,
                        g_strdup_printf("--save %s is not written, since a run makes one "
                                        "recording; copy %s afterwards",
                                        settings->save, value));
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
    {"paused", 0, NULL, COMMAND_SAMPLE, set_paused, "start with sampling off; each SIGUSR1 switches it on or off"},
    {"save", 0, "FILE", COMMAND_SAMPLE, set_save, "also write a recording, for report and diff; %p is the pid, %h the host, %r the MPI rank"},
    {0},
};

const Option repeating_options[] = {
    {"every", 0, "T", COMMAND_SAMPLE | COMMAND_REPORT, set_every, "print a separate result for each T, as text or json"},
    {0},
};
/* clang-format on */
