/* Tells when a thread is in a page fault or reclaims memory, and names the mapping of a fault. */
#pragma once

#include "sampler/capture/target.h"

/* Whether its next stop is likely to ask for a mapping. */
bool faults_are_expected(const Thread *thread);

/* For a running thread, before it stops: by then it has left the kernel, and any reclaiming. */
void faults_glance(const Target *target, Thread *thread);

/* While the thread is held. At most one query, at an instruction that has faulted before. */
void faults_read_held(Thread *thread, const Stop *stop);

/* For a thread that was found blocked. True if it waits in a fault whose address only a stop would
 * show, at the fault's end. Once that is asked for, call faults_note_asked(). */
bool faults_read_blocked(Thread *thread);
void faults_note_asked(const Target *target, Thread *thread);

/* That stop has come, perhaps long after its pause. */
void faults_read_late(Thread *thread, const Stop *stop);
void faults_note_release(Thread *thread);

/* After the stop, with the thread's counters read anew. */
void faults_finish(const Target *target, Thread *thread);
