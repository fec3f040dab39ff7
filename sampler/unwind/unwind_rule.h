/* Steps by the rules that libdw works out, where libunwind gives no shortcut: 32-bit code,
 * static programs with no search table, .debug_frame, and expressions. */
#pragma once

#include "sampler/unwind/step.h"

#include <elfutils/libdw.h>

StepResult rule_step(Dwarf_Frame *rules, Step *step);

/* Whether the rules say that the frame has no caller. */
bool rules_are_outermost(Dwarf_Frame *rules);
