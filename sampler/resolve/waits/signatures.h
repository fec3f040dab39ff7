/* Knows a futex wait by the value that it waits for, where no frame has a name that tells.
 *
 * Distributions strip their libraries, and an exported function that ends in a jump to a hidden
 * one leaves no frame. */
#pragma once

#include "sampler/arch/arch.h"
#include "sampler/resolve/waits/rules.h"

/* For a call that nameless code of `module` made. NULL if it is none of the known ones. */
const Rule *signatures_find(const char *module, const Call *call);

/* For a wait on `variable`, which may have an offset. */
const Rule *signatures_find_variable(const char *variable);
