/* Finds the process, among those that are not sampled, that has the other end of a pipe or socket
 * pair, or a file's flock. The kernel keeps no such list, so every process's descriptors are
 * searched, a few at each pause. */
#pragma once

#include "sampler/capture/target.h"

/* `inode` is that of the other end. Gives a pid, or 0 while none is known. */
int outsiders_find(Target *target, const Descriptor *end, uint64_t inode);

/* Searches on. True if it has found one. */
bool outsiders_search(Target *target);

/* Asks one process now. `pipes` are the waiters' ends, as Descriptor. */
bool outsiders_has_other_end(int pid, const GArray *pipes);
