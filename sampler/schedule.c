#include "sampler/schedule.h"

/* Easing gives the first 100 ms 100 pauses, and reaches 10 ms after a second. */
#define EASE_FIRST_NS NS_PER_MS
enum {
    EASE_DIVISOR = 100
};

static void next_interval(Schedule *schedule)
{
    const ScheduleOptions *options = &schedule->options;
    int64_t length_ns = options->interval_ns;
    if (options->ease)
        length_ns = MIN(length_ns, MAX(EASE_FIRST_NS, schedule->end_ns / EASE_DIVISOR));
    schedule->start_ns = schedule->end_ns;
    schedule->end_ns += length_ns;
    double point = options->jitter ? g_random_double() : 0;
    schedule->due_ns = schedule->start_ns + (int64_t)(point * (double)length_ns);
}

Schedule schedule_begin(const ScheduleOptions *options, int64_t now_ns)
{
    Schedule schedule = {.options = *options, .end_ns = now_ns, .covered_ns = now_ns};
    next_interval(&schedule);
    return schedule;
}

void schedule_skip(Schedule *schedule)
{
    schedule->missed++;
    next_interval(schedule);
}

static int64_t length(const Schedule *schedule)
{
    return schedule->end_ns - schedule->start_ns;
}

void schedule_arrive(Schedule *schedule, int64_t now_ns)
{
    if (now_ns < schedule->end_ns + length(schedule) / 2)
        return;
    while (now_ns >= schedule->end_ns)
        schedule_skip(schedule);
}

void schedule_complete(Schedule *schedule, Pause *pause, int64_t began_ns, int64_t now_ns)
{
    pause->time_ns = schedule->end_ns;
    pause->weight_ns = schedule->end_ns - schedule->covered_ns;
    pause->missed = schedule->missed;
    schedule->covered_ns = schedule->end_ns;
    schedule->missed = 0;
    next_interval(schedule);
    /* After a pause that outlasted an interval, the target gets as long again to itself. */
    int64_t took_ns = now_ns - began_ns;
    int64_t rest_ns = MIN(took_ns, 10 * length(schedule));
    int64_t earliest_ns = took_ns > length(schedule) ? now_ns + rest_ns : now_ns - length(schedule);
    while (schedule->due_ns < earliest_ns)
        schedule_skip(schedule);
}
