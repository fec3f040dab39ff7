/* Tells whether our stop ended a call, where the kernel does not: see trap_find_call().
 *
 * A thread that a stop meets on its way back from a signal handler has the registers of the call
 * which that signal ended. Repairing it would hide the signal, and use a stray first argument. */
#pragma once

#include "sampler/linux/procfs.h"
#include "sampler/snapshot/mappings.h"

typedef enum {
    ORIGIN_STOP,
    ORIGIN_SIGNAL,
    ORIGIN_UNKNOWN,
} Origin;

/* For a call that has failed with EINTR, or is short. */
Origin origin_find(Task task, const Trap *trap, const Call *call);

/* Tells it a process's latest mappings; NULL once there are none. */
void origin_note_mappings(int pid, const Mappings *mappings);

/* Whether the question can arise in that thread; and whether it can without a frame to show it. */
bool origin_may_be_signal(Task task);
bool origin_may_be_hidden(Task task);

/* Whether a stop in that call would be ORIGIN_UNKNOWN. */
bool origin_would_be_unknown(Task task, const Call *call);
