/* Finds the sampled process at the other end of a pipe or Unix socket. */
#pragma once

#include "sampler/capture/holders/wait.h"

bool peers_may_exist(const Snapshot *snapshot);

/* `only_itself` is set if all that it waits on are pipes that lead back to its own process. */
Blocker peers_resolve(Target *target, const Wait *wait, bool *only_itself);
