/* Keeps each process's mappings true to the code that it runs. */
#pragma once

#include "sampler/capture/target.h"

/* Before its threads are looked at: reads them, if they are missing or wanted. */
void code_refresh(Target *target, Process *process);

/* The mappings were read before the snapshots, so they are checked after them. False if the
 * snapshots cannot be trusted with either the old mappings or the new. */
bool code_verify_snapshots(Target *target, Process *process);
