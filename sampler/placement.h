/* Where and how the pause thread is scheduled, so that it wakes when it means to. */
#pragma once

#include "sampler/target.h"

#include <sched.h>

typedef struct {
    cpu_set_t allowed;
    cpu_set_t cpus; /* that it keeps to now */
    uint64_t moved_at;
} Placement;

void placement_begin(Placement *placement);

/* After each stop of a thread. */
void placement_note_stop(Target *target, Thread *thread, bool landed_on_call);

/* After each pause: moves to where the next should begin. */
void placement_update(Placement *placement, Target *target);
