/* Copies as much of a thread's stack as a walk will need. */
#pragma once

#include "sampler/snapshot/snapshot.h"

/* What to copy of a stack whose end is unknown, such as a coroutine's, until a walk needs more. */
enum {
    STACK_COPY_FIRST_SIZE = 32 << 10
};

/* Replaces the snapshot's registers and stack. The thread must be holding still. */
void stack_copy_take(Snapshot *snapshot, const Registers *registers);
