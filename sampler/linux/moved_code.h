/* Recognises a file's code that was copied to other memory at the same address, as programs do to
 * run from huge pages. */
#pragma once

#include "sampler/linux/module_store.h"

/* The module that is loaded around `line`, if `line` has its code and in its place; or NULL. */
const Module *moved_code_find(ModuleStore *store, Task task, const GArray *lines,
                              const MapsLine *line, uint64_t *bias);
