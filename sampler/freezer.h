/* Stops threads with ptrace, each for as short a time as possible.
 *
 * A thread is seized for one stop only: while it is traced, signals that it ignores interrupt its
 * calls, and others wait for us. No stop is ever consumed, so if we die at any instant the kernel
 * lets the thread go on, with any signal that it was about to receive. For the same reason, ending
 * the tracing thread is the way to let go of one that cannot be detached. */
#pragma once

#include "sampler/repair.h"

#include <signal.h>

/* Sent to the tracing thread to end its waiting. It and SIGCHLD must be blocked in all threads. */
#define FREEZER_WAKE_SIGNAL SIGRTMIN

/* A thread that is on a CPU stops well within this time. */
#define FREEZER_BRIEF_NS (200 * NS_PER_US)

typedef struct {
    Task task;
    Registers registers;
    StopEffect effect;
    int64_t held_ns;
} Stop;

typedef struct {
    void (*while_stopped)(const Stop *stop, void *data);
    void (*after_release)(const Stop *stop, void *data);
} StopHandlers;

typedef struct Freezer Freezer;

/* The exit status of `own_child` is left for another thread to collect. */
Freezer *freezer_new(const StopHandlers *handlers, void *data, int own_child);
void freezer_free(Freezer *freezer);

/* Asks the thread to stop. On failure errno is ESRCH, or EPERM if it is traced or exiting.
 * One that `is_prompt` is on another core, and waiting for it starts with a short spin. */
bool freezer_interrupt(Freezer *freezer, Task task, bool is_prompt);

/* Handles and releases the threads that have stopped, without waiting. */
void freezer_collect(Freezer *freezer);

/* The same, until all have stopped or the deadline passes. True if all have. */
bool freezer_wait(Freezer *freezer, int64_t deadline_ns);

/* The same, for as long as the latest needs if it is on a CPU. It comes before any slow work, so
 * that nothing is left frozen across that. */
void freezer_wait_briefly(Freezer *freezer);

/* The same, without giving up our CPU. */
void freezer_wait_for_prompt(Freezer *freezer);

/* Between the two, threads that stop are kept stopped. */
void freezer_hold(Freezer *freezer);
void freezer_release(Freezer *freezer);

/* Sleeps, but releases any thread that stops meanwhile. False if it was woken, or must retire. */
bool freezer_sleep(Freezer *freezer, int64_t until_ns);

/* Calls `give_up` for each thread that has not stopped yet. Those for which it is true are no
 * longer waited for, though they are still released when they do stop. */
void freezer_review(Freezer *freezer, bool (*give_up)(Task task, void *data));

/* Whether something is traced that only the end of the tracing thread will release. */
bool freezer_must_retire(const Freezer *freezer);

/* For a new tracing thread, which has no tracees. */
void freezer_reset(Freezer *freezer);
