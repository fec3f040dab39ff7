/* One pause, over every process. */
#pragma once

#include "sampler/capture/target.h"

/* NULL if no thread could be sampled; what news there was then goes into the next batch.
 * `ambushed` is what stops_ambush() gave. */
Batch *pause_take(Target *target, Thread *ambushed);
