/* Steps without unwind rules, or without the rbp that they need, by reading the code.
 *
 * Old return addresses lie all over a stack, so one is never taken merely for being there: the
 * function's own code has to put it at that depth, or it has to be the only call of it. */
#pragma once

#include "sampler/unwind/places.h"

typedef enum {
    INFERRED_NOTHING,
    INFERRED_FROM_CODE,
    INFERRED_FROM_STACK, /* to be believed only if the walk then reaches the outermost frame */
} Inference;

Inference infer_step(Places *places, Place *place, Step *step);

/* For generated code, which has no rules but links its frames through rbp. */
StepResult frame_pointer_step(Step *step);
