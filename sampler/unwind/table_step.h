/* Steps by .eh_frame, with libunwind. */
#pragma once

#include "sampler/unwind/step.h"

typedef struct TableStepper TableStepper;

TableStepper *table_stepper_new(void);
void table_stepper_free(TableStepper *stepper);

/* STEP_NO_RULES also for what libunwind cannot do, and for what it takes to be the end: it does
 * not tell the outermost frame from a return address of zero. */
StepResult table_step(TableStepper *stepper, Step *step);

/* The range of the unwind entry that covers `address`, which is one function or a part of one. */
bool table_find_function(TableStepper *stepper, const Module *module, uint64_t address,
                         Range *function);
