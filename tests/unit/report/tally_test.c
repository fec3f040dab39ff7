#include "tests/unit/report/scene.h"

#include <criterion/criterion.h>
#include <math.h>

enum {
    RUNS = 400,
    MAX_THREADS = 20
};

typedef struct {
    unsigned pauses;
    unsigned threads; /* they all wait, or all run */
    double waiting;   /* the true share */
    double keeps;     /* the chance that a pause finds things as the last one did */
} Process;

static Estimate measure_waiting(Scene *scene)
{
    profile_settle(scene->profile);
    Filter filter = {0};
    g_autoptr(Selection) selection = selection_new(scene->profile, &filter);
    return tally_share(&selection->classes[CLASS_LOCK], &selection->ranked, scene->profile);
}

static Estimate simulate(Process process, GRand *random)
{
    g_auto(Scene) scene = scene_new(process.threads, false);
    uint32_t waiting = scene_sample(&scene, CLASS_LOCK, "wait");
    uint32_t running = scene_sample(&scene, CLASS_RUNNING, "work");
    uint32_t samples[MAX_THREADS] = {0};
    for (unsigned pause = 0; pause < process.pauses; pause++) {
        if (!pause || g_rand_double(random) >= process.keeps)
            samples[0] = g_rand_double(random) < process.waiting ? waiting : running;
        for (unsigned thread = 1; thread < process.threads; thread++)
            samples[thread] = samples[0];
        scene_pause(&scene, samples, process.threads);
    }
    return measure_waiting(&scene);
}

/* An interval of 0 to 100% would hold the truth too, so its width is checked as well. */
static void expect_coverage(Process process)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned held = 0;
    double width = 0;
    for (int run = 0; run < RUNS; run++) {
        Estimate share = simulate(process, random);
        held += share.low <= process.waiting && process.waiting <= share.high;
        width += (share.high - share.low) / RUNS;
    }
    double independent = process.pauses * (1 - process.keeps) / (1 + process.keeps);
    double ideal = 2 * 1.96 * sqrt(process.waiting * (1 - process.waiting) / independent);
    cr_expect_geq(held, RUNS * 9 / 10, "share %g of %u pauses: held in %u of %d runs",
                  process.waiting, process.pauses, held, RUNS);
    cr_expect_lt(width, 1.6 * ideal, "share %g: %g wide, against %g", process.waiting, width,
                 ideal);
}

Test(interval, holds_a_common_site)
{
    expect_coverage((Process){200, 1, 0.3, 0});
    expect_coverage((Process){1500, 1, 0.5, 0});
    expect_coverage((Process){20, 1, 0.5, 0});
}

Test(interval, holds_a_rare_site_and_one_that_is_nearly_everything)
{
    expect_coverage((Process){200, 1, 0.02, 0});
    expect_coverage((Process){200, 1, 0.01, 0});
    expect_coverage((Process){1000, 1, 0.002, 0});
    expect_coverage((Process){200, 1, 0.99, 0});
}

Test(interval, holds_waiters_that_move_together)
{
    expect_coverage((Process){200, MAX_THREADS, 0.4, 0});
    expect_coverage((Process){200, MAX_THREADS, 0.02, 0});
}

Test(interval, holds_waits_that_span_several_pauses)
{
    expect_coverage((Process){200, 4, 0.4, 0.5});
    expect_coverage((Process){1500, 4, 0.1, 0.8});
}

Test(interval, does_not_take_phases_for_noise)
{
    g_auto(Scene) scene = scene_new(1, false);
    uint32_t phases[] = {scene_sample(&scene, CLASS_RUNNING, "load"),
                         scene_sample(&scene, CLASS_LOCK, "wait")};
    for (int pause = 0; pause < 1000; pause++)
        scene_pause(&scene, &phases[pause >= 700], 1);
    Estimate share = measure_waiting(&scene);
    cr_expect_float_eq(share.value, 0.3, 1e-9);
    cr_expect_lt(share.high - share.low, 0.1);
}
