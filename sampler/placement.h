/* Where and how the pause thread is scheduled, so that it wakes when it means to. */
#pragma once

#include "sampler/target.h"

typedef struct {
    int unused;
} Placement;

void placement_begin(Placement *placement);
void placement_update(Placement *placement, const Target *target);
