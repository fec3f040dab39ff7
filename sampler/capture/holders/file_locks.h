/* Finds the process that holds a flock, POSIX or open-file-description lock. */
#pragma once

#include "sampler/capture/holders/wait.h"

bool file_locks_is_wait(const Call *call);
Blocker file_locks_resolve(Target *target, const Wait *wait);
