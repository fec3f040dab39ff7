/* One step of a walk: from a frame's registers to its caller's. Each way of taking it is a
 * function of the registers, the copied stack and what is known of the address. */
#pragma once

#include "sampler/snapshot/snapshot.h"

typedef enum {
    STEP_DONE,
    STEP_OUTERMOST,
    STEP_NO_RULES,
    STEP_NEEDS_FRAME_POINTER,
    STEP_NEEDS_REGISTER,
    STEP_NEEDS_LINK, /* all is done but the return address, which is in a register */
    STEP_OUTSIDE_COPY,
} StepResult;

typedef struct {
    const Snapshot *snapshot;
    Registers registers;
    Registers caller;
    uint64_t missing; /* with STEP_OUTSIDE_COPY, the address that was wanted */
    bool is_signal_frame;
} Step;

static inline StepResult step_lacks_register(unsigned which)
{
    return which == REGISTER_FP ? STEP_NEEDS_FRAME_POINTER : STEP_NEEDS_REGISTER;
}

static inline bool step_read(Step *step, uint64_t address, uint64_t *word)
{
    if (snapshot_read_word(step->snapshot, address, word))
        return true;
    step->missing = address;
    return false;
}

/* Gives the caller the register that is saved at `address`. */
static inline bool step_restore(Step *step, Register which, uint64_t address)
{
    uint64_t value;
    if (!step_read(step, address, &value))
        return false;
    registers_set(&step->caller, which, value);
    return true;
}

/* The call has overwritten the caller's link register, where there is one. */
static inline void step_return_to(Step *step, uint64_t address)
{
    step->caller.known &= ~REGISTER_BIT(REGISTER_RETURN);
    registers_set(&step->caller, REGISTER_PC, address_strip(address));
}

static inline bool step_return_through(Step *step, uint64_t slot)
{
    uint64_t address;
    if (!step_read(step, slot, &address))
        return false;
    step_return_to(step, address);
    return true;
}
