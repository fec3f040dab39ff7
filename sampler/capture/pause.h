/* One pause, over every process. */
#pragma once

#include "sampler/capture/target.h"

/* NULL if no thread could be sampled; what news there was then goes into the next batch. */
Batch *pause_take(Target *target);
