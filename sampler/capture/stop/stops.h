/* Gets the stacks of threads that the kernel is not already holding still. */
#pragma once

#include "sampler/capture/target.h"

extern const StopHandlers stop_handlers;

/* Sleeps until a pause is due, if a thread is followed. Gives that thread if it is then stopping.
 */
Thread *stops_ambush(Target *target, int64_t at_ns);

/* Before any thread is looked at. With --freeze all, those that stop are kept stopped from now. */
void stops_prepare(Target *target);

/* For a thread just seen running, whose snapshot has no stack yet. The stack may come later. */
void stops_begin(Target *target, Thread *thread, int64_t seen_ns);

/* Waits for the stops. With --freeze all it stops the sleepers too, then releases everything. */
void stops_finish(Target *target);

/* For a thread in state D. If it waits in a page fault, a stop at the end of that names the file.
 */
void stops_ask_after_fault(Target *target, Thread *thread);

/* Stops a sleeper, once for each wait, where its caller could not be proved in place before. */
void stops_ask_for_link(Target *target, Thread *thread);
