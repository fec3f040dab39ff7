#include "sampler/linux/cgroup.h"

#include "sampler/linux/clock.h"
#include "sampler/linux/procfs.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A launched command may move into a group, and a container's limit can be changed. */
#define LIMIT_EXPIRES_NS (250 * NS_PER_MS)

struct Cgroup {
    int pid;
    int64_t found_ns;
    double cpus;
    double quota;
    char *limited; /* the folder of the group with the tightest quota, or NULL */
    bool limits_us_too;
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

static int64_t read_throttled(const Cgroup *cgroup)
{
    g_autofree char *text = cgroup->limited ? read_in(cgroup->limited, "cpu.stat") : NULL;
    if (!text)
        return 0;
    return (int64_t)(procfs_field(text, "throttled_time ", 10, 0) +
                     procfs_field(text, "throttled_usec ", 10, 0) * NS_PER_US);
}

static void find_limit(Cgroup *cgroup)
{
    g_autofree char *groups = procfs_read_whole((Task){cgroup->pid, cgroup->pid}, "cgroup");
    g_autofree char *before = g_steal_pointer(&cgroup->limited);
    cgroup->found_ns = clock_now();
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
    if (g_strcmp0(before, cgroup->limited) != 0)
        cgroup->throttled_ns = read_throttled(cgroup);
}

Cgroup *cgroup_new(int pid)
{
    Cgroup *cgroup = g_new0(Cgroup, 1);
    cgroup->pid = pid;
    find_limit(cgroup);
    cpu_set_t allowed[8]; /* 8,192 CPUs */
    cgroup->cpus = sched_getaffinity(pid, sizeof allowed, allowed) == 0
                       ? CPU_COUNT_S(sizeof allowed, allowed)
                       : (int)g_get_num_processors();
    if (cgroup->limited) {
        cgroup->cpus = MIN(cgroup->cpus, cgroup->quota);
        Cgroup own = {.pid = getpid()};
        find_limit(&own);
        cgroup->limits_us_too = g_strcmp0(own.limited, cgroup->limited) == 0;
        g_free(own.limited);
    }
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
