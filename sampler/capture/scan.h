/* Looks at those threads of a process that may have changed, and finds new ones. */
#pragma once

#include "sampler/capture/target.h"

void scan_process(Target *target, Process *process, bool every_thread);

/* Lets threads that have slept for long be skipped from now on. */
void scan_retire_sleepers(Target *target, Process *process);
