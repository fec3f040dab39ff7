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
    length_ns = MAX(length_ns, schedule->least_ns);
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

/* An interval is settled before its pause, so its length says nothing of what that will find. */
void schedule_afford(Schedule *schedule, Spending *spending, int64_t spent_ns, int64_t sampled_ns,
                     int64_t most_ns)
{
    enum {
        SMOOTHING = 8,  /* pauses */
        INSTALMENTS = 8 /* in which a debt, such as that of loading symbols, is repaid */
    };
    /* A little is kept back for the report. */
    double share = 0.9 * schedule->options.overhead;
    if (!share)
        return;
    int64_t cost_ns = spending->pauses++ ? spent_ns - spending->spent_ns : 0;
    spending->usual_ns += (cost_ns - spending->usual_ns) / SMOOTHING;
    spending->spent_ns = spent_ns;
    double debt_ns = MAX((double)spent_ns - share * (double)sampled_ns, 0);
    schedule->least_ns =
        MIN((int64_t)(((double)spending->usual_ns + debt_ns / INSTALMENTS) / share), most_ns);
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
    int64_t usual_ns = MAX(schedule->options.interval_ns, schedule->least_ns);
    pause->missed = schedule->missed_ns / usual_ns;
    schedule->covered_ns = end_ns;
    schedule->missed_ns %= usual_ns;
    /* After work that outlasted an interval, the target gets as long again to itself. */
    int64_t worked_ns = times.ended_ns - times.began_ns - times.waited_ns;
    int64_t rest_ns = is_slow ? 0 : -length(schedule);
    if (worked_ns > length(schedule))
        rest_ns = MIN(worked_ns, 10 * length(schedule));
    while (schedule->due_ns < times.ended_ns + rest_ns)
        schedule_skip(schedule);
}
