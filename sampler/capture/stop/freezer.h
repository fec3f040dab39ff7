/* The stops of a pause, as the pause thread sees them: it asks, waits, and reads what is held. */
#pragma once

#include "sampler/capture/stop/stop.h"

typedef struct {
    StopVisitor while_stopped;
    StopVisitor while_stopped_late; /* in its place, for a stop that is not waited for */
    void (*after_release)(const Stop *stop, void *data);
} StopHandlers;

typedef struct Freezer Freezer;

Freezer *freezer_new(const StopHandlers *handlers, void *data);
void freezer_free(Freezer *freezer);

typedef enum {
    PACE_UNAWAITED, /* the thread is in state D, and stops whenever it leaves that */
    PACE_SLOW,
    PACE_PROMPT,  /* the thread is on another core */
    PACE_EXPRESS, /* and the tracing thread may read it, which saves two hand-overs */
} Pace;

/* Asks the thread to stop; see tracer_interrupt(). */
bool freezer_interrupt(Freezer *freezer, Task task, Pace pace);

/* Sleeps until the ambush's time, unless a stop is under way. True if the thread was asked to stop.
 */
bool freezer_ambush(Freezer *freezer, Ambush ambush);

/* Whether a stop of the thread has been asked for, and is not over. */
bool freezer_is_stopping(const Freezer *freezer, int tid);

/* The stop whose remainder the thread is in, or NULL. */
const Stop *freezer_find_finishing(const Freezer *freezer, int tid);

/* Handles and releases the threads that have stopped, without waiting. */
void freezer_collect(Freezer *freezer);

/* The same, until all have stopped or the deadline passes. True if all have. */
bool freezer_wait(Freezer *freezer, int64_t deadline_ns);

/* The same, for as long as the latest needs if it is on a CPU. It comes before any slow work, so
 * that nothing is left frozen across that. */
void freezer_wait_briefly(Freezer *freezer);

/* Between the two, threads that stop are kept stopped. */
void freezer_hold(Freezer *freezer);
void freezer_release(Freezer *freezer);

/* Sleeps, but releases any thread that stops meanwhile. False if it was woken. */
bool freezer_sleep(Freezer *freezer, int64_t until_ns);

/* From any thread. */
void freezer_wake(Freezer *freezer);

/* Calls `give_up` for each thread that has not stopped yet. Those for which it is true are no
 * longer waited for, though they are still released when they do stop. */
void freezer_review(Freezer *freezer, bool (*give_up)(Task task, void *data));

/* After a pause that was broken off: its stops are released unread. */
void freezer_reset(Freezer *freezer);
