#include "sampler/linux/alarms.h"

#include "sampler/linux/procfs.h"

#include <signal.h>
#include <string.h>

GHashTable *alarms_list(void)
{
    g_autofree char *text = NULL;
    /* Containers have /dev/null in its place. */
    if (!g_file_get_contents("/proc/timer_list", &text, NULL, NULL) || !*text)
        return NULL;
    GHashTable *alarms = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    /* The line after the timer's function has " # expires at FROM-TO nsecs [in ...]". */
    for (const char *at = text; (at = strstr(at, "it_real_fn")) && (at = strstr(at, "expires"));)
        g_hash_table_add(alarms, g_strndup(at, strcspn(at, "[\n")));
    return alarms;
}

static gboolean is_foreign(void *alarm, G_GNUC_UNUSED void *value, void *foreign)
{
    return g_hash_table_contains(foreign, alarm);
}

bool alarms_may_be_pending(int pid, GHashTable *foreign)
{
    ProcSignals signals;
    g_autofree char *path = g_strdup_printf("/proc/%d/timers", pid);
    g_autofree char *timers = NULL;
    if (g_file_get_contents(path, &timers, NULL, NULL) && strstr(timers, "notify: signal"))
        return true;
    if (!procfs_read_signals(procfs_find_live_thread(pid), &signals))
        return true;
    g_autoptr(GHashTable) alarms = alarms_list();
    if (alarms && foreign)
        g_hash_table_foreach_remove(alarms, is_foreign, foreign);
    if (alarms && !g_hash_table_size(alarms))
        return false;
    /* One with no handler would kill it, but only a new one can be told from other programs'. */
    return signals.caught & PROC_SIGNAL_BIT(SIGALRM) ||
           (alarms && foreign && !(signals.ignored & PROC_SIGNAL_BIT(SIGALRM)));
}
