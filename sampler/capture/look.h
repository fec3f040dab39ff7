/* Reads one thread's state, before any stop, and its stack too if it is blocked. */
#pragma once

#include "sampler/capture/target.h"

/* Leaves the thread with a snapshot, unless it is gone or still in the same wait. If it needs a
 * stop for its stack, gives when it was seen running; otherwise 0. */
int64_t look_at_thread(Target *target, Thread *thread);

/* For a thread that counts as running, but may have blocked since: if so, takes its stack in
 * place. */
bool look_at_late_sleeper(Target *target, Thread *thread);

/* A new snapshot of a thread that is still in the same wait. */
bool look_again_at_sleeper(Target *target, Thread *thread);

/* In place of look_at_thread(), for one that stops_ambush() has found running. */
void look_at_ambushed(Target *target, Thread *thread);
