/* Steps by the rules that libdw reads from .eh_frame and .debug_frame. */
#pragma once

#include "sampler/resolve/unwind/step.h"

#include <elfutils/libdw.h>

/* Nearly every rule is a few offsets, and following those costs far less than asking libdw. */
typedef struct {
    StepResult outcome; /* STEP_NO_RULES, STEP_OUTERMOST, or STEP_DONE if there is a step to take */
    Register base;      /* of the frame's address; REGISTER_COUNT if that takes an expression */
    Register link;      /* that has the return address, once the rest is done */
    int64_t offset;     /* from that register */
    uint64_t kept;      /* the registers that still hold the caller's values */
    uint64_t saved;     /* those on the stack */
    int16_t saved_at[REGISTER_COUNT]; /* from the frame's address */
    uint64_t computed;                /* the DWARF numbers of those that take an expression */
    Dwarf_Frame *expressions;         /* NULL if none is needed */
    bool is_signal_frame;
    bool is_mended; /* the file's own left a part of the frame out */
} UnwindRule;

/* Takes `frame` over. It may be NULL. */
UnwindRule unwind_rule_read(Dwarf_Frame *frame, bool is_32_bit);
void unwind_rule_clear(UnwindRule *rule);

StepResult unwind_rule_step(const UnwindRule *rule, Step *step);
