/* Finds the SQLite database that a sleeping thread is waiting to lock, and who has it. */
#pragma once

#include "sampler/capture/holders/wait.h"

/* Cheap, and often wrong in saying yes: the worker, which has the stack's names, decides. */
bool databases_may_be_awaited(const Snapshot *snapshot);

/* Also sets the `path` of the thread's snapshot, if it has a new one. */
Blocker databases_resolve(Target *target, const Wait *wait);
