#include "sampler/capture/recruits.h"

#include "profile/lists.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/lookup.h"

#define SEARCH_EVERY_NS (50 * NS_PER_MS)

DEFINE_STATE(int64_t, next_search_of, Target, for_life, NULL)

void recruits_find(Target *target)
{
    const TargetOptions *options = &target->options;
    int64_t began_ns = clock_now();
    if ((!options->followed && !options->cgroup) || began_ns < *next_search_of(target))
        return;
    g_autoptr(GArray) pids = g_array_new(false, false, sizeof(int));
    for (guint i = 0; options->followed && i < options->followed->len; i++)
        lookup_processes(options->followed->pdata[i], pids, NULL);
    if (options->cgroup)
        lookup_members(options->cgroup, pids);
    FOR_EACH_VALUE (const int, pid, pids)
        target_add_process(target, *pid);
    *next_search_of(target) = MAX(began_ns + SEARCH_EVERY_NS, clock_ration(began_ns));
}
