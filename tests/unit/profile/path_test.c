#include "profile/profile.h"

#include <criterion/criterion.h>

#define INTERVAL_NS (10 * NS_PER_MS)

/* Gives the id of its one thread. The command is pid 1, and the parent of the rest. */
static uint32_t add_process(Catalog *catalog, const char *command, int pid)
{
    ProcessInfo process = {command, .pid = pid, .parent = pid > 1, .run = 1};
    return catalog_add_thread(
        catalog, &(ThreadInfo){command, 0, catalog_add_process(catalog, &process), pid, 0});
}

static uint32_t add_sample(Catalog *catalog, WaitClass wait_class, Kind kind)
{
    return catalog_add_sample(catalog,
                              &(Sample){.kind = kind, .wait_class = wait_class, .state = 'S'});
}

static void change_and_hold(Profile *profile, const Change *changes, uint32_t count, int pauses)
{
    for (int i = 0; i < pauses; i++)
        profile_add_pause(profile,
                          &(Pause){.time_ns = (int64_t)(profile->total.pauses + 1) * INTERVAL_NS,
                                   .weight_ns = INTERVAL_NS,
                                   .changes = changes,
                                   .change_count = i ? 0 : count});
}

Test(path, survives_a_shell_that_goes_from_one_childs_pipe_to_the_next_child)
{
    g_autoptr(Catalog) catalog = catalog_new();
    catalog_add_run(catalog, &(RunInfo){.command = "sh",
                                        .interval_ns = INTERVAL_NS,
                                        .cpus = 2,
                                        .pid = 1,
                                        .rank = -1,
                                        .launched = true});
    uint32_t shell = add_process(catalog, "sh", 1), sed = add_process(catalog, "sed", 2),
             sleeper = add_process(catalog, "sleep", 3);
    uint32_t runs = add_sample(catalog, CLASS_RUNNING, KIND_CPU),
             reads = add_sample(catalog, CLASS_IO, KIND_PIPE),
             joins = add_sample(catalog, CLASS_JOIN, KIND_CHILD),
             sleeps = add_sample(catalog, CLASS_SLEEP, KIND_TIMER);
    g_autoptr(Profile) profile = profile_new(catalog, &(ProfileOptions){.unweighted = true});
    change_and_hold(profile, (Change[]){{shell, runs, .ran = true}}, 1, 10);
    change_and_hold(
        profile,
        (Change[]){{shell, reads, sed, LINK_THREAD, .ran = true}, {sed, runs, .ran = true}}, 2, 70);
    change_and_hold(profile,
                    (Change[]){{.thread = sed},
                               {shell, joins, sleeper, LINK_THREAD, .ran = true},
                               {sleeper, sleeps, .ran = true}},
                    3, 20);
    profile_settle(profile);
    int64_t pauses[4] = {0};
    FOR_EACH (const Cell, cell, profile->cells)
        pauses[cell->thread] += cell->budget_ns / INTERVAL_NS;
    cr_assert(pauses[shell] == 10 && pauses[sed] == 70 && pauses[sleeper] == 20);
}
