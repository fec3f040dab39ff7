/* The one thread that calls ptrace. It never waits for the target's memory, so it can end any hold
 * on time, and serve remainders, whatever has become of the pause thread.
 *
 * A thread is seized for one stop only: while it is traced, signals that it ignores interrupt its
 * calls, and others wait for us. No stop is ever consumed, so if we die the kernel lets the thread
 * go on, with any signal that it was about to receive. */
#pragma once

#include "sampler/capture/stop/stop.h"

/* SIGCHLD and SIGRTMIN must be blocked in every thread. The exit status of `own_child` is left for
 * another thread to collect. */
void tracer_start(int own_child);

/* These are for the pause thread. */

/* Asks the thread to stop, and gives a g_atomic_rc_box. On failure errno is EPERM if the thread is
 * traced or exiting. One that `is_prompt` is on another core, and is waited for with a short spin.
 * If it stops within that, and there is a `visit`, it is visited and released at once. */
Stop *tracer_interrupt(Task task, bool is_prompt, StopVisitor visit, void *data);

/* Sleeps until its time, or until a tracer_nudge() that calls it off. NULL if nothing was asked to
 * stop. */
Stop *tracer_ambush(const Ambush *ambush);

/* Lets go of a thread that has stopped, unless its deadline has done so. */
void tracer_release(Stop *stop);

/* Calls `visit` on the tracing thread, if that one is still held. */
void tracer_visit(Stop *stop, StopVisitor visit, void *data);

/* Puts off the deadline: threads are held on purpose, and the pause is not stuck. */
void tracer_postpone(void);

/* Sleeps until a stop changes its state, tracer_nudge() is called, or the time comes. */
void tracer_await(int64_t until_ns);

/* The pause is over: the caller no longer has to share a core with the tracing thread. */
void tracer_part(void);

/* These are for any thread. */

void tracer_nudge(void);

/* Nothing more is stopped. If it `gives_up`, remainders end with what they have done. */
void tracer_close(bool gives_up);

/* After that: true once nothing is traced. A negative time is no limit. */
bool tracer_await_end(int64_t limit_ns);
