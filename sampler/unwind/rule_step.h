/* Steps by the rules that libdw works out, for what libunwind cannot do: 32-bit code, static
 * programs with no search table, and .debug_frame. */
#pragma once

#include "sampler/unwind/step.h"

#include <elfutils/libdw.h>

StepResult rule_step(Dwarf_Frame *rules, Step *step);

/* Whether the rules say that the frame has no caller. */
bool rules_are_outermost(Dwarf_Frame *rules);
