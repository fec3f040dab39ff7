/* Steps by .eh_frame, with libunwind. */
#pragma once

#include "sampler/unwind/step.h"

typedef struct TableStepper TableStepper;

/* Nearly every rule says no more than this, and following it costs far less than asking again. */
typedef struct {
    bool exists;
    uint8_t base;                     /* the Register that the frame's address is reckoned from */
    int32_t offset;                   /* of the caller's stack pointer, from that */
    uint32_t kept;                    /* the registers that still hold the caller's values */
    uint32_t saved;                   /* those on the stack */
    int16_t saved_at[REGISTER_COUNT]; /* from the caller's stack pointer */
} Shortcut;

TableStepper *table_stepper_new(void);
void table_stepper_free(TableStepper *stepper);

/* STEP_NO_RULES also for what libunwind cannot do, and for what it takes to be the end: it does
 * not tell the outermost frame from a return address of zero. */
StepResult table_step(TableStepper *stepper, Step *step);

Shortcut table_find_shortcut(TableStepper *stepper, const Step *step);
StepResult shortcut_step(const Shortcut *shortcut, Step *step);

/* The range of the unwind entry that covers `address`, which is one function or a part of one. */
bool table_find_function(TableStepper *stepper, const Module *module, uint64_t address,
                         Range *function);
