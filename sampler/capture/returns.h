/* Proves cheaply that a pool's thread, which has run, is back in the wait that it was last read in.
 *
 * A walk reads only addresses of code and of the stack. If the call is the same, and none of those
 * differs, then so is the sample, and it does not matter whether the thread held still. */
#pragma once

#include "sampler/capture/target.h"

/* After a whole reading of a blocked thread. */
void returns_remember(const Target *target, Thread *thread, const ProcSyscall *call);

/* Before any new snapshot. */
void returns_forget(Thread *thread);

bool returns_prove(const Target *target, Thread *thread, const ProcSyscall *call);

/* A proof does not read the state's letter, and a stopped thread looks the same. True, once, if the
 * thread has to be read for that. */
bool returns_take_doubt(Thread *thread);
