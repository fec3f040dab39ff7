#include "report/analysis/tally.h"
#include "tests/unit/report/scene.h"

#include <criterion/criterion.h>

/* One thread, which the kernel counts as running for `cpu_share` of the time. */
static void play(Scene *scene, const uint32_t *samples, int count, double cpu_share)
{
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    for (int pause = 0; pause < 1000; pause++) {
        Change change = {1, samples[g_rand_int_range(chance, 0, count)], .ran = true};
        Usage usage = {1, .cpu_ns = (int64_t)(cpu_share * INTERVAL_NS)};
        profile_add_pause(scene->profile, &(Pause){.time_ns = scene->time_ns += INTERVAL_NS,
                                                   .weight_ns = INTERVAL_NS,
                                                   .changes = &change,
                                                   .change_count = 1,
                                                   .usages = &usage,
                                                   .usage_count = cpu_share > 0});
    }
    profile_settle(scene->profile);
}

static Estimate share_of(const Scene *scene, uint32_t sample)
{
    Tally part = {0}, whole = {0};
    FOR_EACH (const Cell, cell, scene->profile->cells) {
        tally_add(&whole, cell);
        if (cell->sample == sample || (!sample && !cell->samples))
            tally_add(&part, cell);
    }
    cr_expect_eq(whole.samples, 1000);
    cr_expect_float_eq(whole.ns, 1000 * INTERVAL_NS, NS_PER_MS);
    return tally_share(&part, &whole, scene->profile);
}

Test(weights, the_counters_decide_running_and_the_pauses_divide_the_rest)
{
    g_auto(Scene) scene = scene_new(1, false);
    uint32_t work = scene_sample(&scene, CLASS_RUNNING, "work");
    uint32_t read = scene_sample(&scene, CLASS_IO, "read");
    play(&scene, (uint32_t[]){work, work, work, read, scene_sample(&scene, CLASS_SLEEP, "nap")}, 5,
         0.3);
    cr_expect_float_eq(share_of(&scene, work).value, 0.3, 0.002);
    cr_expect_lt(estimate_margin(share_of(&scene, work)), 0.03);
    cr_expect_float_eq(share_of(&scene, read).value, 0.35, 0.06);
    cr_expect_gt(estimate_margin(share_of(&scene, read)), 0.05);
}

Test(weights, running_that_no_pause_saw_gets_a_row_of_its_own)
{
    g_auto(Scene) scene = scene_new(1, false);
    play(&scene, (uint32_t[]){scene_sample(&scene, CLASS_IO, "read")}, 1, 0.25);
    cr_expect_float_eq(share_of(&scene, 0).value, 0.25, 0.002);
}

Test(weights, without_counters_the_pauses_stand)
{
    g_auto(Scene) scene = scene_new(1, false);
    play(&scene,
         (uint32_t[]){scene_sample(&scene, CLASS_RUNNING, "work"),
                      scene_sample(&scene, CLASS_IO, "read")},
         2, 0);
    FOR_EACH (const Cell, cell, scene.profile->cells)
        cr_expect_eq(cell->ns, (int64_t)cell->samples * INTERVAL_NS);
}
