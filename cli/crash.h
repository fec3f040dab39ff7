/* Keeps the sampler alive under a limit on memory. If it dies all the same, the user hears why, and
 * a launched command still runs to its end. */
#pragma once

#include "sampler/linux/launch.h"

/* Comes first, in the process that will be the front. */
void crash_prepare(void);

/* For the sampler, once the command has started with the limits that we were given. */
void crash_fit_limits(void);

/* For the sampler, whenever the command's state has changed. */
void crash_note_launch(const Launch *launch);

/* For the sampler, when its exit status is one that it means. */
void crash_note_finish(void);

/* For the front, with the sampler's status from waitpid(). Gives the one to end with. */
int crash_outlive(int status);
