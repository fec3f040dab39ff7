/* Has a process's runtime, if it has one, add its language's frames and waits to snapshots. */
#pragma once

#include "sampler/capture/target.h"

/* After the process's mappings have been read. */
void languages_update(Target *target, Process *process);

bool languages_are_read(const Process *process);

/* Just after the native stack, while the thread still holds still. */
void languages_read_stack(const Target *target, Thread *thread);

/* For a snapshot from perf. */
void languages_note_unstopped(Target *target, const Thread *thread);

/* For a blocked thread, once its call is known. */
void languages_read_wait(const Target *target, Thread *thread);

/* The id that the holder has in its own PID namespace, or 0. */
int languages_find_owner(const Process *process, const LanguageWait *wait);
