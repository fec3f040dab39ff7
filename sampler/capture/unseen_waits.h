/* Tells whether an event loop that is running at two pauses in a row has waited in between. Its
 * stacks cannot, and a stall would look just the same. */
#pragma once

#include "sampler/capture/target.h"

/* For each new snapshot, once the thread is released. */
bool unseen_waits_check(const Target *target, Thread *thread);
