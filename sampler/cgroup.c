#include "sampler/cgroup.h"

#include "profile/sample.h"
#include "sampler/procfs.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

struct Cgroup {
    double cpus;
    double quota;
    char *limited; /* the folder of the group with the tightest quota, or NULL */
    int64_t throttled_ns;
};

static char *read_in(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

/* In CPUs; 0 for none. */
static double read_quota(const char *folder)
{
    g_autofree char *both = read_in(folder, "cpu.max");
    g_autofree char *quota = both ? NULL : read_in(folder, "cpu.cfs_quota_us");
    g_autofree char *period = quota ? read_in(folder, "cpu.cfs_period_us") : NULL;
    char *rest = NULL;
    double allowed = both || period ? g_ascii_strtod(both ? both : quota, &rest) : 0;
    return allowed > 0 ? allowed / MAX(g_ascii_strtod(both ? rest : period, NULL), 1) : 0;
}

/* A container sees its own group at the mount point, so a missing folder is passed over. */
static void find_tightest(Cgroup *cgroup, const char *mount, const char *path)
{
    g_autofree char *folder = g_strconcat(mount, path, NULL);
    for (char *end = folder + strlen(folder); end && end >= folder + strlen(mount);
         end = strrchr(folder, '/')) {
        *end = '\0';
        double quota = read_quota(folder);
        if (quota > 0 && (!cgroup->limited || quota < cgroup->quota)) {
            g_free(cgroup->limited);
            cgroup->limited = g_strdup(folder);
            cgroup->quota = quota;
        }
    }
}

Cgroup *cgroup_new(int pid)
{
    Cgroup *cgroup = g_new0(Cgroup, 1);
    g_autofree char *groups = procfs_read_whole((Task){pid, pid}, "cgroup");
    for (char *rest = groups, *line; (line = strsep(&rest, "\n"));) {
        g_auto(GStrv) fields = g_strsplit(line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        if (!fields[1][0])
            find_tightest(cgroup, "/sys/fs/cgroup", fields[2]);
        else if (g_strv_contains((const char *const *)controllers, "cpu"))
            find_tightest(cgroup, "/sys/fs/cgroup/cpu", fields[2]);
    }
    cpu_set_t allowed[8]; /* 8,192 CPUs */
    cgroup->cpus = sched_getaffinity(pid, sizeof allowed, allowed) == 0
                       ? CPU_COUNT_S(sizeof allowed, allowed)
                       : (int)g_get_num_processors();
    if (cgroup->limited)
        cgroup->cpus = MIN(cgroup->cpus, cgroup->quota);
    cgroup_take_throttled(cgroup);
    return cgroup;
}

void cgroup_free(Cgroup *cgroup)
{
    g_free(cgroup->limited);
    g_free(cgroup);
}

double cgroup_cpus(const Cgroup *cgroup)
{
    return cgroup->cpus;
}

int64_t cgroup_take_throttled(Cgroup *cgroup)
{
    g_autofree char *text = cgroup->limited ? read_in(cgroup->limited, "cpu.stat") : NULL;
    if (!text)
        return 0;
    int64_t before_ns = cgroup->throttled_ns;
    cgroup->throttled_ns = (int64_t)(procfs_field(text, "throttled_time ", 10, 0) +
                                     procfs_field(text, "throttled_usec ", 10, 0) * NS_PER_US);
    return MAX(cgroup->throttled_ns - before_ns, 0);
}
