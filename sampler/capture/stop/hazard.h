/* Decides which threads must not be stopped.
 *
 * A stop ends a blocking write to a pipe, socket or terminal early, and likewise a copy between
 * files. The rest is then issued, but the thread depends on us until that ends. So threads that
 * make such calls are spared, as are those that another tracer may want. */
#pragma once

#include "sampler/capture/target.h"

/* Learns from a call that the thread is blocked in. */
void hazard_note_blocked(Thread *thread, const Snapshot *snapshot);

/* Learns from a stop, and reports any harm that it did. */
void hazard_note_stop(Target *target, Thread *thread, const StopEffect *stop);

/* For a thread that is running. May watch it for a moment first. */
bool hazard_forbids_stop(Target *target, Thread *thread);

/* Whether it has been seen in a call that rules out any stop. */
bool hazard_is_known(const Thread *thread);
