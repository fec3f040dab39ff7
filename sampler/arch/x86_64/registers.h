/* What the files of this folder tell each other, and its tests. */
#pragma once

#include "sampler/arch/arch.h"

Registers registers_from_ptrace(const struct user_regs_struct *user);
void registers_get_arguments(const Registers *registers, bool is_32_bit,
                             uint64_t arguments[CALL_ARGUMENTS]);
Trap trap_from_ptrace(int tid, const struct user_regs_struct *user);
