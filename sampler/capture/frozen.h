/* Notices when a process's cgroup is frozen, as by `docker pause`. A thread's own state does not
 * tell: it seems to sleep on in its call, and may not even wake for the change. */
#pragma once

#include "sampler/capture/target.h"

/* Sets the process's `is_frozen`. True if that has changed. */
bool frozen_update(Target *target, Process *process);
