/* Works out the DWARF expressions in unwind rules, from a frame's registers and the stack. */
#pragma once

#include "sampler/resolve/unwind/step.h"

#include <elfutils/libdw.h>

/* `frame_address` is the CFA, for the rules of registers. STEP_NO_RULES for an operation that no
 * compiler, linker or libc puts there, such as a jump. */
StepResult expression_evaluate(Step *step, const Dwarf_Op *ops, size_t count,
                               uint64_t frame_address, uint64_t *value);
