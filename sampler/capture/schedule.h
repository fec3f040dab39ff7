/* When to pause: once in each interval, at a random point, so that no beat of the target's can
 * keep step with it. Times count from when sampling began. */
#pragma once

#include "profile/event.h"

typedef struct {
    int64_t interval_ns;
    double overhead; /* the share of a core to stay under; 0 for no limit */
    bool ease;       /* start with short intervals, for short commands */
    bool jitter;
} ScheduleOptions;

typedef struct {
    ScheduleOptions options;
    int64_t start_ns; /* the current interval */
    int64_t end_ns;
    int64_t due_ns;
    int64_t covered_ns; /* up to where pauses account for the time */
    int64_t work_ns;    /* that the latest pauses took */
    int64_t missed_ns;  /* counted in whole intervals: easing is more than was asked for */
    int64_t least_ns;   /* that `overhead` allows an interval */
} Schedule;

/* The sampler's own CPU time. */
typedef struct {
    int64_t spent_ns;
    int64_t usual_ns; /* for a pause */
    unsigned pauses;
} Spending;

/* Before a pause is completed: lengthens later intervals as `overhead` needs, but to `most_ns` at
 * most. `spent_ns` is the sampler's CPU time, and `sampled_ns` the time that it has sampled. */
void schedule_afford(Schedule *schedule, Spending *spending, int64_t spent_ns, int64_t sampled_ns,
                     int64_t most_ns);

/* Also after a gap, which no pause will account for. */
Schedule schedule_begin(const ScheduleOptions *options, int64_t now_ns);

/* A pause is about to be made. If it is very late, it is a later interval's. */
void schedule_arrive(Schedule *schedule, int64_t now_ns);

typedef struct {
    int64_t began_ns;
    int64_t ended_ns;
    int64_t waited_ns; /* for threads that needed a turn on a CPU before they could stop */
} PauseTimes;

/* It was made: sets its time, weight and misses, and moves on.
 *
 * A pause weighs its whole interval. Weighing it by the time since the last one would favour late
 * points in the interval, and so whatever the target does then. It also weighs any long wait of its
 * own, since the threads that it waited for stayed as it found them. */
void schedule_complete(Schedule *schedule, Pause *pause, PauseTimes times);

/* It was not made. */
void schedule_skip(Schedule *schedule);
