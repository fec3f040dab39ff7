/* Where and how the pause thread is scheduled, so that it wakes when it means to. */
#pragma once

#include "sampler/target.h"

#include <sched.h>

typedef struct {
    cpu_set_t allowed;
    int cpu; /* that it is tied to, or -1 */
    uint64_t moved_at;
} Placement;

void placement_begin(Placement *placement);

/* A stop found the thread at the end of a system call. */
void placement_note_landing(Target *target, Thread *thread);

/* After each pause: moves to where the next should begin. */
void placement_update(Placement *placement, Target *target);
