/* Where and how the pause thread is scheduled, so that it wakes when it means to. */
#pragma once

#include "sampler/capture/target.h"

#include <sched.h>

typedef struct {
    cpu_set_t allowed;
    cpu_set_t cpus;   /* that it keeps to now */
    bool is_delaying; /* the followed thread, so that the next turn is spent elsewhere */
    int64_t cpu_ns;   /* ours, at the last turn */
    double turns_due; /* on the cores of busy threads */
} Placement;

void placement_begin(Placement *placement);

/* The thread was running, and had reached a system call by the time that it was read. */
void placement_note_call(const Target *target, Thread *thread);

/* After each pause: moves to where the next should begin. */
void placement_update(Placement *placement, Target *target);
