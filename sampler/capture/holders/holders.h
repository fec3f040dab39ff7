/* Finds whom each waiting thread waits for, within the pause. */
#pragma once

#include "sampler/capture/target.h"

/* Sets each waiter's blocker, and touches those whose blocker has changed. */
void holders_update(Target *target);

Blocker holders_find_blocker(const Thread *thread);
