/* Walks a stopped thread through libunwind-ptrace, with no copy of its stack in between. It is
 * what --freeze all uses, and so an independent check on the walk of copies. */
#pragma once

#include "sampler/snapshot/mappings.h"
#include "sampler/snapshot/task.h"

typedef struct LiveWalker LiveWalker;

/* It caches by address, so it serves one set of mappings. */
LiveWalker *live_walker_new(void);
void live_walker_free(LiveWalker *walker);

/* The program counter and each return address, as uint64_t; NULL unless the walk reached the
 * end on unwind tables alone. */
GArray *live_walk(LiveWalker *walker, Task task, const Mappings *mappings);
