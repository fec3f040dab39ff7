/* Copies as much of a thread's stack as a walk will need. */
#pragma once

#include "sampler/snapshot/snapshot.h"

/* Replaces the snapshot's registers and stack. The thread must be holding still. */
void stack_copy_take(Snapshot *snapshot, const Registers *registers);
