/* One step of a walk: from a frame's registers to its caller's. Each way of taking it is a
 * function of the registers, the copied stack and the module. */
#pragma once

#include "sampler/snapshot.h"

typedef enum {
    STEP_DONE,
    STEP_OUTERMOST,
    STEP_NO_RULES,
    STEP_NEEDS_FRAME_POINTER,
    STEP_NEEDS_REGISTER,
    STEP_OUTSIDE_COPY,
} StepResult;

typedef struct {
    const Snapshot *snapshot;
    const CodeRegion *region;
    uint64_t address; /* in the module, and inside the instruction that the frame is at */
    Registers registers;
    Registers caller;
    uint64_t missing; /* with STEP_OUTSIDE_COPY, the address that was wanted */
    bool is_signal_frame;
} Step;

static inline StepResult step_lacks_register(unsigned which)
{
    return which == X86_BP ? STEP_NEEDS_FRAME_POINTER : STEP_NEEDS_REGISTER;
}
