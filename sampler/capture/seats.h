/* Reports tasks that have no thread, such as parked goroutines.
 *
 * Each gets a seat: a Thread that the kernel does not know, and that is in no list but
 * Process.seats. Seats are used again, so their number does not grow as tasks come and go. */
#pragma once

#include "sampler/capture/target.h"

/* Touches the seats whose task has changed. The process must have been announced. */
void seats_update(Target *target, Process *process);
