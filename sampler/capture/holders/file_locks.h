/* Finds the process that holds a flock, POSIX or open-file-description lock. */
#pragma once

#include "sampler/capture/target.h"

bool file_locks_is_wait(const Call *call);
Claim file_locks_resolve(Target *target, Thread *waiter);
