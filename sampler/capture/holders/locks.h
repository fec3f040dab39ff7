/* Finds the thread behind a futex wait.
 *
 * A holder counts only if it held the lock at the moment when its own stack was read: otherwise
 * a short critical section would be blamed on whatever its thread did next. */
#pragma once

#include "sampler/capture/target.h"

bool locks_may_have_owner(const Call *call);

/* While `thread` is stopped: notes which of the contended locks it holds. */
void locks_note_frozen(const Target *target, Thread *thread);

/* The same for a thread that has just been found blocked, and may move on at any moment. */
void locks_note_blocked(const Target *target, Thread *thread);

/* False once it is clear that the futex is not one that records an owner. */
bool locks_resolve(const Target *target, Thread *waiter, Claim *claim);

void locks_end_pause(const Target *target, Process *process);
