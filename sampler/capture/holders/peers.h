/* Finds the process at the other end of a pipe or Unix socket. */
#pragma once

#include "sampler/capture/holders/wait.h"

/* After the snapshot's sockets have been described. */
bool peers_may_exist(const Target *target, const Snapshot *snapshot);

/* `only_itself` is set if all that it waits on are pipes that lead back to its own process. */
Blocker peers_resolve(Target *target, const Wait *wait, bool *only_itself);

/* By its table of descriptors, which may lack the newest. `inode` is that of the other end. */
bool peers_has_other_end(Process *process, const Descriptor *end, uint64_t inode);
