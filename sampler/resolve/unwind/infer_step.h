/* Steps without unwind rules, or without the frame pointer that they need, by reading the code.
 *
 * Old return addresses lie all over a stack, so one is never taken merely for being there: the
 * function's own code has to put it at that depth, or it has to be the only call of it. */
#pragma once

#include "sampler/resolve/unwind/address_cache.h"

typedef enum {
    INFERRED_NOTHING,
    INFERRED_FROM_CODE,
    INFERRED_FROM_STACK, /* to be believed only if the walk then reaches the outermost frame */
    INFERRED_BY_SEARCH,  /* and only if the calls beyond it are confirmed */
} Inference;

/* It may leave the caller without a program counter, as STEP_NEEDS_LINK does. */
Inference infer_step(AddressCache *cache, AddressFacts *facts, Step *step);

/* For a frame that stands at no call, after the step by its rules. True if its code gives another
 * caller, which then takes that one's place. */
bool infer_overrules(AddressCache *cache, AddressFacts *facts, StepResult by_rule, Step *step);

/* NULL unless `word` is a return address in a module. */
AddressFacts *infer_return_facts(AddressCache *cache, const Step *step, uint64_t word);
bool infer_is_generated(const Step *step, uint64_t address);

/* False if `caller` is a call that cannot have led to `facts`. */
bool infer_may_call(AddressCache *cache, const AddressFacts *caller, const AddressFacts *facts);

/* Sets it from the frame pointer, if the function keeps one. */
bool infer_stack_pointer(AddressCache *cache, AddressFacts *facts, Registers *registers);

/* A search can find an earlier call's return address, whose old callers lead on to live frames.
 * Where the two join, the call does not name the function before it. So in the module of the
 * searched frame, every call has to. */
bool infer_confirms_call(AddressCache *cache, const AddressFacts *caller, AddressFacts *callee,
                         const Module *searched);

/* Whether the code runs on to a return, with the stack pointer already on its own stack. */
bool infer_is_returning(AddressCache *cache, AddressFacts *facts);

/* For generated code, which has no rules but links its frames through the frame pointer. */
StepResult frame_pointer_step(Step *step);
