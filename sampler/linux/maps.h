/* Reads a process's mappings, and checks whether they still hold. */
#pragma once

#include "sampler/linux/module_store.h"
#include "sampler/snapshot/mappings.h"

/* NULL if the process has gone, or its memory cannot be read. */
Mappings *mappings_read(Task task, ModuleStore *modules);

/* Whether code has been mapped, unmapped or replaced since. Far cheaper than reading again. */
bool mappings_are_stale(const Mappings *mappings, Task task, ProcFile *status);

/* Whether another file is where one of these was. Only that is checked, which is cheaper still. */
bool mappings_were_replaced(const Mappings *mappings, Task task);

bool mappings_may_swap(const Mappings *mappings);
