#include "report/live/window.h"

#include <criterion/criterion.h>

#define INTERVAL_NS (10 * NS_PER_MS)

enum {
    SLEEPER = 1,
    WORKER,
    LEAVER
};

static Catalog *catalog;
static uint32_t samples[3];

static void make_catalog(void)
{
    catalog = catalog_new();
    uint32_t run = catalog_add_run(catalog, &(RunInfo){.command = "test"});
    uint32_t process = catalog_add_process(catalog, &(ProcessInfo){"test", .pid = 1, .run = run});
    for (int tid = SLEEPER; tid <= LEAVER; tid++) {
        catalog_add_thread(catalog, &(ThreadInfo){.name = "test", .process = process, .tid = tid});
        samples[tid - 1] = catalog_add_sample(catalog, &(Sample){.wait_class = tid - 1});
    }
}

static void free_catalog(void)
{
    catalog_free(catalog);
}

TestSuite(window, .init = make_catalog, .fini = free_catalog);

/* The sleeper is told of once, the leaver goes at pause 5, and the worker moves at each pause. */
static void add_pauses(Window *window, int first, int last)
{
    for (int number = first; number <= last; number++) {
        Change changes[] = {{.thread = WORKER, .sample = samples[number % 2], .ran = true},
                            {.thread = LEAVER, .sample = number == 1 ? samples[2] : 0},
                            {.thread = SLEEPER, .sample = samples[2]}};
        window_add_pause(window, &(Pause){.time_ns = number * INTERVAL_NS,
                                          .weight_ns = INTERVAL_NS,
                                          .changes = changes,
                                          .change_count = number == 1 ? 3 : 1 + (number == 5)});
    }
}

static Profile *fold(const Window *window)
{
    Profile *profile = window_fold(window, catalog, &(ProfileOptions){0});
    profile_settle(profile);
    return profile;
}

Test(window, counts_only_its_own_pauses_but_every_live_thread)
{
    g_autoptr(Window) window = window_new(10 * INTERVAL_NS, SIZE_MAX);
    for (int last = 1; last <= 20; last++) {
        add_pauses(window, last, last);
        g_autoptr(Profile) profile = fold(window);
        int first = MAX(last - 9, 1);
        uint64_t pauses = last - first + 1;
        cr_assert_eq(profile->total.pauses, pauses);
        cr_assert_eq(profile->start_ns, (first - 1) * INTERVAL_NS);
        cr_assert_eq(profile_thread(profile, SLEEPER)->samples, pauses);
        cr_assert_eq(profile_thread(profile, WORKER)->samples, pauses);
        cr_assert_eq(profile_thread(profile, LEAVER)->samples,
                     (uint64_t)MAX(MIN(last, 4) - first + 1, 0));
    }
}

Test(window, forgets_what_came_before_a_long_gap)
{
    g_autoptr(Window) window = window_new(10 * INTERVAL_NS, SIZE_MAX);
    add_pauses(window, 1, 8);
    add_pauses(window, 100, 101);
    g_autoptr(Profile) profile = fold(window);
    cr_assert_eq(profile->total.wall_ns, 2 * INTERVAL_NS);
    cr_assert_eq(profile_thread(profile, SLEEPER)->samples, 2);
}

Test(window, is_shortened_to_keep_within_its_memory)
{
    enum {
        LIMIT = 100000
    };
    g_autoptr(Window) window = window_new(3600 * NS_PER_SECOND, LIMIT);
    add_pauses(window, 1, 100000);
    g_autoptr(Profile) profile = fold(window);
    cr_assert_lt(profile->total.pauses * sizeof(Pause), LIMIT);
    cr_assert_gt(profile->total.pauses * sizeof(Pause), LIMIT / 4);
    cr_assert_eq(profile->end_ns, 100000 * INTERVAL_NS);
    cr_assert_eq(profile_thread(profile, SLEEPER)->samples, profile->total.pauses);
}
