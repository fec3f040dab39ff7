#include "sampler/linux/cgroup.h"

#include "sampler/linux/cgroup_folders.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/procfs.h"

#include <sched.h>
#include <unistd.h>

/* A launched command may move into a group, and a container's limit can be changed. */
#define LIMIT_EXPIRES_NS (250 * NS_PER_MS)

struct Cgroup {
    Task task;
    char *groups; /* the text from which `folders` were found */
    GArray *folders;
    int64_t found_ns;
    double cpus;
    double quota;
    const CgroupFolder *limited; /* the group with the tightest quota, or NULL */
    bool limits_us_too;
    int64_t throttled_ns;
};

/* In CPUs; 0 for none. */
static double read_quota(const CgroupFolder *folder)
{
    char quota[64], period[64] = "", *rest;
    if (!cgroup_folder_read(folder, "cpu.max", quota, sizeof quota) &&
        cgroup_folder_read(folder, "cpu.cfs_quota_us", quota, sizeof quota))
        cgroup_folder_read(folder, "cpu.cfs_period_us", period, sizeof period);
    double allowed = g_ascii_strtod(quota, &rest);
    return allowed > 0 ? allowed / MAX(g_ascii_strtod(*period ? period : rest, NULL), 1) : 0;
}

static int64_t read_throttled(const Cgroup *cgroup)
{
    char text[1024];
    if (!cgroup->limited || !cgroup_folder_read(cgroup->limited, "cpu.stat", text, sizeof text))
        return 0;
    return (int64_t)(procfs_field(text, "throttled_time ", 10, 0) +
                     procfs_field(text, "throttled_usec ", 10, 0) * NS_PER_US);
}

static void find_folders(Cgroup *cgroup)
{
    Task task = procfs_find_live_thread(cgroup->task.pid);
    g_autofree char *groups = procfs_read_whole(task, "cgroup");
    if (cgroup->folders && task.tid == cgroup->task.tid && g_strcmp0(groups, cgroup->groups) == 0)
        return;
    g_clear_pointer(&cgroup->folders, g_array_unref);
    g_free(cgroup->groups);
    cgroup->task = task;
    cgroup->folders = cgroup_folders_find(task, groups, "cpu");
    cgroup->groups = g_steal_pointer(&groups);
}

static const char *limited_path(const Cgroup *cgroup)
{
    return cgroup->limited ? cgroup->limited->path : NULL;
}

static void find_limit(Cgroup *cgroup)
{
    g_autofree char *before = g_strdup(limited_path(cgroup));
    cgroup->found_ns = clock_now();
    cgroup->limited = NULL;
    find_folders(cgroup);
    for (guint i = 0; i < cgroup->folders->len; i++) {
        const CgroupFolder *folder = &g_array_index(cgroup->folders, CgroupFolder, i);
        double quota = read_quota(folder);
        if (quota > 0 && (!cgroup->limited || quota < cgroup->quota)) {
            cgroup->limited = folder;
            cgroup->quota = quota;
        }
    }
    if (g_strcmp0(before, limited_path(cgroup)) != 0)
        cgroup->throttled_ns = read_throttled(cgroup);
}

static Cgroup *find_cgroup(int pid)
{
    Cgroup *cgroup = g_new0(Cgroup, 1);
    cgroup->task.pid = pid;
    find_limit(cgroup);
    return cgroup;
}

Cgroup *cgroup_new(int pid)
{
    Cgroup *cgroup = find_cgroup(pid);
    cpu_set_t allowed[8]; /* 8,192 CPUs */
    cgroup->cpus = sched_getaffinity(pid, sizeof allowed, allowed) == 0
                       ? CPU_COUNT_S(sizeof allowed, allowed)
                       : (int)g_get_num_processors();
    if (cgroup->limited) {
        cgroup->cpus = MIN(cgroup->cpus, cgroup->quota);
        Cgroup *own = find_cgroup(getpid());
        cgroup->limits_us_too =
            !cgroup->limited->root && g_strcmp0(limited_path(own), limited_path(cgroup)) == 0;
        cgroup_free(own);
    }
    return cgroup;
}

void cgroup_free(Cgroup *cgroup)
{
    g_array_unref(cgroup->folders);
    g_free(cgroup->groups);
    g_free(cgroup);
}

double cgroup_cpus(const Cgroup *cgroup)
{
    return cgroup->cpus;
}

bool cgroup_limits_us_too(const Cgroup *cgroup)
{
    return cgroup->limits_us_too;
}

int64_t cgroup_take_throttled(Cgroup *cgroup)
{
    int64_t gained_ns = MAX(read_throttled(cgroup) - cgroup->throttled_ns, 0);
    cgroup->throttled_ns += gained_ns;
    if (clock_now() - cgroup->found_ns >= LIMIT_EXPIRES_NS)
        find_limit(cgroup);
    return gained_ns;
}
