/* The CPU limit that a process runs under, in cgroups of either version. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct Cgroup Cgroup;

Cgroup *cgroup_new(int pid);
void cgroup_free(Cgroup *cgroup);

/* How many CPUs the process may use, by its affinity and its tightest quota. */
double cgroup_cpus(const Cgroup *cgroup);

/* As when a command is launched inside a container. */
bool cgroup_limits_us_too(const Cgroup *cgroup);

/* Time for which the quota has held the group back, since the last call. */
int64_t cgroup_take_throttled(Cgroup *cgroup);
