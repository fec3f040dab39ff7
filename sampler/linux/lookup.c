#include "sampler/linux/lookup.h"

#include "profile/error.h"
#include "profile/lists.h"
#include "sampler/linux/procfs.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool path_has_name(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    return g_str_equal(path, name) || (slash && g_str_equal(slash + 1, name));
}

/* /proc/PID/cmdline is left alone, since reading it waits for that process's memory. The kernel's
 * name is the one it was started under, cut to 15 bytes. */
static bool has_name(int pid, const ProcStat *stat, const char *name)
{
    g_autofree char *file = procfs_read_link(procfs_find_live_thread(pid), "exe");
    if (file && g_str_has_suffix(file, " (deleted)"))
        *strrchr(file, ' ') = 0;
    if (g_str_equal(stat->name, name) || (file && path_has_name(file, name)))
        return true;
    const char *base = file ? strrchr(file, '/') + 1 : "";
    bool is_cut = strlen(stat->name) == THREAD_NAME_MAX - 1;
    return is_cut && g_str_has_prefix(name, stat->name) && !g_str_has_prefix(base, stat->name);
}

static bool resembles(const char *name, const char *wanted)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_autofree char *lower_wanted = g_ascii_strdown(wanted, -1);
    return strstr(lower, lower_wanted);
}

bool lookup_processes(const char *name, GArray *pids, GError **error)
{
    g_autoptr(GArray) all = procfs_list_numbers(getpid(), "/proc", G_MAXUINT);
    if (!all)
        return FAIL(error, ERROR_FAILED, "/proc cannot be listed; give a pid instead of '%s'",
                    name);
    g_autofree char *file = strchr(name, '/') ? realpath(name, NULL) : NULL;
    g_autofree char *similar = NULL;
    guint before = pids->len;
    FOR_EACH_VALUE (const int, pid, all) {
        ProcStat stat;
        if (*pid == getpid() || !procfs_read_stat((Task){*pid, *pid}, NULL, &stat) ||
            (stat.state == 'Z' && procfs_find_live_thread(*pid).tid == *pid))
            continue;
        if (has_name(*pid, &stat, file ?: name))
            g_array_append_val(pids, *pid);
        else if (!similar && !(stat.flags & TASK_KERNEL_THREAD) && resembles(stat.name, name))
            similar = g_strdup(stat.name);
    }
    if (pids->len > before)
        return true;
    if (similar)
        return FAIL(error, ERROR_FAILED, "no process is named '%s'; did you mean %s?", name,
                    similar);
    return FAIL(error, ERROR_FAILED, "no process is named '%s'; ps -e lists the names", name);
}

char *lookup_cgroup(const char *path, GError **error)
{
    static const char *const roots[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified",
                                        "/sys/fs/cgroup/systemd"};
    const char *group = g_str_has_prefix(path, "0::") ? path + strlen("0::") : path;
    for (size_t i = 0; i <= G_N_ELEMENTS(roots); i++) {
        g_autofree char *folder = i ? g_build_filename(roots[i - 1], group, NULL) : g_strdup(path);
        g_autofree char *list = g_build_filename(folder, "cgroup.procs", NULL);
        if (access(list, R_OK) == 0)
            return g_steal_pointer(&folder);
    }
    (void)FAIL(error, ERROR_FAILED,
               "there is no cgroup '%s'; /proc/PID/cgroup and systemctl status show a process's",
               path);
    return NULL;
}

void lookup_members(const char *folder, GArray *pids)
{
    g_autofree char *path = g_build_filename(folder, "cgroup.procs", NULL);
    g_autofree char *text = NULL;
    g_autoptr(GDir) below =
        g_file_get_contents(path, &text, NULL, NULL) ? g_dir_open(folder, 0, NULL) : NULL;
    /* One that is outside our PID namespace is listed as 0. */
    for (char *at = text, *end; below; at = end) {
        int pid = (int)strtol(at, &end, 10);
        if (end == at)
            break;
        g_array_append_vals(pids, &pid, pid > 0 && pid != getpid());
    }
    for (const char *name; below && (name = g_dir_read_name(below));) {
        g_autofree char *inner = g_build_filename(folder, name, NULL);
        if (g_file_test(inner, G_FILE_TEST_IS_DIR))
            lookup_members(inner, pids);
    }
}
