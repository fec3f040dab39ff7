/* Where and how the pause thread is scheduled, so that it wakes when it means to. */
#pragma once

#include "sampler/capture/target.h"

#include <sched.h>

typedef struct {
    cpu_set_t allowed;
    cpu_set_t cpus; /* that it keeps to now */
    uint64_t moved_at;
    int caller_tid; /* the latest thread whose stop landed on a system call */
    uint64_t caller_seen_at;
    uint64_t caller_changed_at;
} Placement;

void placement_begin(Placement *placement);

/* After each stop of a thread. */
void placement_note_stop(Thread *thread, bool landed_on_call);

/* After each pause: moves to where the next should begin. */
void placement_update(Placement *placement, Target *target);
