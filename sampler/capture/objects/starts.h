/* Counts the processes that the target starts, by command.
 *
 * Where perf is permitted the kernel lists them. Elsewhere those that a pause saw are named, and
 * the pids that were handed out meanwhile give an upper limit for the rest. */
#pragma once

#include "sampler/capture/target.h"
#include "sampler/linux/objects/process_log.h"

/* Takes a log, or NULL, that was opened before the command was launched. */
void starts_begin_launch(Target *target, ProcessLog *log);

void starts_end_process(Target *target, const Process *process);

/* Once the pause's threads have their ids, and before they are handed over. */
void starts_update(Target *target);
