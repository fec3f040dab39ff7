/* Gets the stacks of threads that the kernel is not already holding still. */
#pragma once

#include "sampler/target.h"

extern const StopHandlers stop_handlers;

/* For a thread just seen running, whose snapshot has no stack yet. The stack may come later. */
void stops_begin(Target *target, Thread *thread, int64_t seen_ns);

/* Waits for the stops. With --freeze all, this is where every thread is stopped. */
void stops_finish(Target *target);
