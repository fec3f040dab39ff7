/* Proves deadlocks that pass through pipes, waits for children and file locks.
 *
 * Many can end such a wait: each thread of each process that has the pipe's other end, and the
 * waiter's own siblings. So one link does not prove it. A knot does: a set of processes whose every
 * thread waits, with no timeout, for something that only the set could do. */
#pragma once

#include "sampler/capture/target.h"

/* For each new snapshot. */
void knots_note_wait(Thread *thread);

/* Ties and unties, and touches the threads concerned. `blocker_of` gives what their links say. */
void knots_update(Target *target, Blocker (*blocker_of)(const Thread *thread));

/* The blocker, but in a knot it leads round a cycle. */
Blocker knots_amend(const Thread *thread, Blocker blocker);
