/* Finds whom each waiting thread waits for, within the pause. */
#pragma once

#include "sampler/capture/target.h"

/* Sets each waiter's claim, and touches those whose claim has changed. */
void holders_update(Target *target);

void holders_forget(Target *target, Thread *thread);

/* A claim on a sampled process: on its thread if it has only one. */
Claim holders_claim_process(const Process *process);
