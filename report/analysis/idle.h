/* Judges which samples are idle. For a range that its reader picks, the HTML page applies the same
 * tests and limits in script/idle.js, and a test holds the two together. */
#pragma once

#include "profile/profile.h"

/* Housekeeping threads wake about once a second. */
#define IDLE_WAKES_PER_SECOND 1.5

/* A timer's loop may wake more often, and still do next to nothing. */
#define IDLE_TICKS_PER_SECOND 10
#define IDLE_TICKING_CPU_SHARE 0.005

/* Of a thread's time. A shorter wait is a step of its job, and not the pause between two. */
#define IDLE_LEAST_TICKING 0.2

/* A thread that came or went during the run did run, unless it was there for this long, or for
 * most of the run. */
#define IDLE_SETTLED_NS (5 * NS_PER_SECOND)

/* A pipeline's reader is all there is to wait on for a moment, until its writer has started. A
 * launch must wait on a sample for more of its time than this. */
#define IDLE_MOST_AWAITED 0.2

/* In threads: more work than waking up takes. */
#define IDLE_LEAST_ACTIVE 0.02

typedef enum {
    STANDING_RANKED,
    STANDING_JOIN,       /* waits for something that is itself sampled */
    STANDING_NOT_RUN,    /* its thread hardly ran, and waits for nothing that it is owed */
    STANDING_KNOWN_IDLE, /* by a rule */
} Standing;

/* What can be told from a sample alone, whatever its thread did at other times. */
typedef enum {
    IDLE_NEVER,
    IDLE_AS_JOIN,
    IDLE_BY_RULE,    /* this and the next two: unless something waits for the thread */
    IDLE_IF_STILL,   /* if the thread hardly woke */
    IDLE_IF_TICKING, /* the same, or if it woke only as a timer does */
} IdleTest;

IdleTest idle_test(const Catalog *catalog, const Cell *cell);
Standing idle_judge(const Profile *profile, const Cell *cell);

bool idle_is_timer_or_event(const Sample *sample);

/* Where a rule calls such a wait idle, it is never what hangs. */
bool idle_is_parking(const Sample *sample);

/* How often an idle thread may wake, beside the limit for each second. */
int idle_first_wakes(const ThreadInfo *thread);
