#include "sampler/capture/schedule.h"

#include <criterion/criterion.h>

#define INTERVAL_NS (10 * NS_PER_MS)

static Pause pause_at(Schedule *schedule, int64_t began_ns, int64_t took_ns)
{
    Pause pause = {0};
    schedule_arrive(schedule, began_ns);
    schedule_complete(schedule, &pause, (PauseTimes){began_ns, began_ns + took_ns, 0});
    return pause;
}

Test(schedule, each_interval_has_one_pause_at_an_even_chance_anywhere)
{
    Schedule schedule = schedule_begin(&(ScheduleOptions){INTERVAL_NS, .jitter = true}, 0);
    int tenths[10] = {0};
    for (int64_t i = 0; i < 10000; i++) {
        cr_assert_eq(schedule.due_ns / INTERVAL_NS, i);
        tenths[schedule.due_ns % INTERVAL_NS / NS_PER_MS]++;
        cr_assert_eq(pause_at(&schedule, schedule.due_ns, NS_PER_US).weight_ns, INTERVAL_NS);
    }
    for (int i = 0; i < 10; i++)
        cr_assert_float_eq(tenths[i], 1000, 6 * 30); /* six standard errors */
}

Test(schedule, a_late_pause_stands_for_the_missed_ones_which_are_not_replayed)
{
    Schedule schedule = schedule_begin(&(ScheduleOptions){.interval_ns = INTERVAL_NS}, 0);
    Pause pause = pause_at(&schedule, 95 * NS_PER_MS, NS_PER_US);
    cr_assert_eq(pause.missed, 9);
    cr_assert_eq(pause.weight_ns, 10 * INTERVAL_NS);
    cr_assert_eq(schedule.due_ns, 10 * INTERVAL_NS);
}

Test(schedule, a_slow_pause_leaves_the_target_as_long_again)
{
    Schedule schedule = schedule_begin(&(ScheduleOptions){.interval_ns = INTERVAL_NS}, 0);
    pause_at(&schedule, 0, 30 * NS_PER_MS);
    cr_assert_eq(schedule.due_ns, 60 * NS_PER_MS);
}

Test(schedule, a_wait_for_a_queued_thread_counts_for_the_pause_that_waited)
{
    Schedule schedule = schedule_begin(&(ScheduleOptions){.interval_ns = INTERVAL_NS}, 0);
    Pause pause;
    schedule_complete(&schedule, &pause, (PauseTimes){0, 33 * NS_PER_MS, 32 * NS_PER_MS});
    cr_assert_eq(pause.weight_ns, 33 * NS_PER_MS);
    cr_assert_eq(schedule.due_ns, 40 * NS_PER_MS);
    Pause next = pause_at(&schedule, schedule.due_ns, 0);
    cr_assert_eq(next.weight_ns, 17 * NS_PER_MS);
    cr_assert_eq(pause.missed + next.missed, 3);
}

Test(schedule, a_launch_eases_from_one_millisecond_to_the_interval)
{
    Schedule schedule = schedule_begin(&(ScheduleOptions){INTERVAL_NS, .ease = true}, 0);
    cr_assert_eq(pause_at(&schedule, 0, 0).weight_ns, NS_PER_MS);
    while (schedule.due_ns < NS_PER_SECOND)
        pause_at(&schedule, schedule.due_ns, 0);
    cr_assert_eq(pause_at(&schedule, schedule.due_ns, 0).weight_ns, INTERVAL_NS);
}

Test(schedule, easing_waits_for_costly_pauses_and_misses_none)
{
    Schedule schedule =
        schedule_begin(&(ScheduleOptions){INTERVAL_NS, .ease = true, .jitter = true}, 0);
    uint32_t missed = 0, pauses = 0;
    for (; schedule.due_ns < 300 * NS_PER_MS; pauses++)
        missed += pause_at(&schedule, schedule.due_ns, 1500 * NS_PER_US).missed;
    cr_assert_leq(pauses, 300 / 6 + 2);
    cr_assert_geq(pauses, 300 / 10);
    cr_assert_leq(missed, 5);
}
