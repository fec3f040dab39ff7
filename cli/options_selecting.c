/* Which samples a view is about. */
#include "cli/options.h"
#include "cli/values.h"

static bool add_thread(Settings *settings, const char *value, GError **error)
{
    Filter *filter = &settings->report.filter;
    if (g_regex_match_simple("^[\\s,]*\\d[\\d\\s,]*$", value, G_REGEX_RAW, 0)) {
        filter->tids = filter->tids ? filter->tids : g_array_new(false, false, sizeof(int));
        return value_pids(value, filter->tids, error);
    }
    GRegex *regex = value_regex(value, error);
    if (!regex)
        return false;
    if (!filter->thread_names)
        filter->thread_names = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    g_ptr_array_add(filter->thread_names, regex);
    return true;
}

static bool add_classes(Settings *settings, const char *value, GError **error)
{
    g_auto(GStrv) names = value_split(value);
    for (char **name = names; *name || name == names; name++) {
        WaitClass wait_class;
        if (!*name || !wait_class_parse(*name, &wait_class))
            return FAIL(
                error, ERROR_USAGE,
                "'%s' is not a class; use running, io, lock, sync, join, sleep, stopped or other",
                *name ? *name : value);
        settings->report.filter.classes |= 1U << wait_class;
    }
    return true;
}

DEFINE_FLAG(set_idle, report.filter.idle, true)

/* clang-format off */
const Option selecting_options[] = {
    {"thread", 't', "REGEX|TID", COMMAND_ANY, add_thread, "only these threads"},
    {"only", 0, "CLASS[,...]", COMMAND_ANY, add_classes, "only running, io, lock, sync, join, sleep, ..."},
    {"idle", 0, NULL, COMMAND_ANY, set_idle, "rank and export idle threads too"},
    {0},
};
/* clang-format on */
