/* Finds the thread behind a futex wait.
 *
 * A holder counts only if it held the lock at the moment when its own stack was read: otherwise
 * a short critical section would be blamed on whatever its thread did next. */
#pragma once

#include "sampler/capture/holders/wait.h"

bool locks_may_have_owner(const Call *call);

/* While `thread` is stopped: notes which of the contended locks it holds. */
void locks_note_frozen(const Target *target, Thread *thread);

/* The same for a thread that has just been found blocked, and may move on at any moment. */
void locks_note_blocked(const Target *target, Thread *thread);

/* False once it is clear that the futex is not one that records an owner. */
bool locks_resolve(const Target *target, const Wait *wait, Blocker *blocker);

/* Whether a stop in this process has locks to read. */
bool locks_are_watched(const Target *target, const Process *process);

void locks_end_pause(const Target *target);
