/* Finds the sampled process at the other end of a pipe or Unix socket. */
#pragma once

#include "sampler/capture/target.h"

bool peers_may_exist(const Snapshot *snapshot);

/* `only_itself` is set if all that it waits on are pipes that lead back to its own process. */
Claim peers_resolve(Target *target, const Thread *waiter, bool *only_itself);
