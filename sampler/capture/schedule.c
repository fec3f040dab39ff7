#include "sampler/capture/schedule.h"

/* Easing gives the first 100 ms 100 pauses, and reaches 10 ms after a second. */
#define EASE_FIRST_NS NS_PER_MS
enum {
    EASE_DIVISOR = 100,
    EASE_PER_WORK = 4 /* it may take a quarter of a core, and goes slower while threads are new */
};

static void next_interval(Schedule *schedule)
{
    const ScheduleOptions *options = &schedule->options;
    int64_t length_ns = options->interval_ns;
    if (options->ease)
        length_ns = MIN(length_ns, MAX(MAX(EASE_FIRST_NS, schedule->end_ns / EASE_DIVISOR),
                                       EASE_PER_WORK * schedule->work_ns));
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

static int64_t length(const Schedule *schedule)
{
    return schedule->end_ns - schedule->start_ns;
}

void schedule_skip(Schedule *schedule)
{
    schedule->missed_ns += length(schedule);
    next_interval(schedule);
}

void schedule_arrive(Schedule *schedule, int64_t now_ns)
{
    if (now_ns < schedule->end_ns + length(schedule) / 2)
        return;
    while (now_ns >= schedule->end_ns)
        schedule_skip(schedule);
}

void schedule_complete(Schedule *schedule, Pause *pause, PauseTimes times)
{
    int64_t end_ns = schedule->end_ns;
    schedule->work_ns = MAX(times.ended_ns - times.began_ns, schedule->work_ns * 3 / 4);
    next_interval(schedule);
    bool is_slow = times.waited_ns > length(schedule) / 4;
    if (is_slow) {
        end_ns = MAX(end_ns, times.ended_ns);
        while (schedule->end_ns <= end_ns)
            schedule_skip(schedule);
    }
    pause->time_ns = end_ns;
    pause->weight_ns = end_ns - schedule->covered_ns;
    pause->missed = schedule->missed_ns / schedule->options.interval_ns;
    schedule->covered_ns = end_ns;
    schedule->missed_ns %= schedule->options.interval_ns;
    /* After work that outlasted an interval, the target gets as long again to itself. */
    int64_t worked_ns = times.ended_ns - times.began_ns - times.waited_ns;
    int64_t rest_ns = is_slow ? 0 : -length(schedule);
    if (worked_ns > length(schedule))
        rest_ns = MIN(worked_ns, 10 * length(schedule));
    while (schedule->due_ns < times.ended_ns + rest_ns)
        schedule_skip(schedule);
}
