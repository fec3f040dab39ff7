/* Recognises the few pieces of machine code that a walk has to know. */
#pragma once

#include "sampler/arch/x86_64/decode.h"
#include "symbolize/module.h"

static inline int code_word_size(const Module *module)
{
    return module_is_32_bit(module) ? sizeof(uint32_t) : sizeof(uint64_t);
}

bool code_decode(const Module *module, uint64_t address, Instruction *instruction);

typedef enum {
    PRECEDED_BY_NOTHING,
    PRECEDED_BY_CALL,
    PRECEDED_BY_INDIRECT_CALL
} Preceded;

/* Whether `address` can be a return address. A direct call also gives its target. */
Preceded code_before(const Module *module, uint64_t address, uint64_t *target);

bool code_follows_system_call(const Module *module, uint64_t address);

/* What a 64-bit signal handler returns to, and a 32-bit one. */
bool code_is_signal_return(const Module *module, uint64_t address);

/* What the function given to makecontext returns to. */
bool code_is_context_end(const Module *module, uint64_t address);

bool code_is_entry_point(const Module *module, uint64_t address);

/* Just after a system call, and about to clear rbp as an outermost frame does: the end of clone. */
bool code_starts_thread(const Module *module, uint64_t address);

/* For code with no unwind rules: the call before `address` is a thread's or a program's first. */
bool code_is_outermost_call(const Module *module, uint64_t address);
