/* Has a process's runtime, if it has one, add its language's frames and waits to snapshots. */
#pragma once

#include "sampler/capture/target.h"

/* After the process's mappings have been read. */
void languages_update(Target *target, Process *process);

bool languages_are_read(const Process *process);

/* For a thread that is about to be read. */
void languages_prepare(const Target *target, Thread *thread);

/* Just after the native stack, while the thread still holds still. */
void languages_read_stack(const Target *target, Thread *thread);

/* As soon after that as the thread is released. */
void languages_finish_stack(const Target *target, Thread *thread);

/* The language's name for it, or else the kernel's. */
const char *languages_name_thread(const Thread *thread);

/* For a snapshot from perf. */
void languages_note_unstopped(Target *target, const Thread *thread);

/* For a blocked thread, once its call is known. */
void languages_read_wait(const Target *target, Thread *thread);

/* The id that the holder has in its own PID namespace, 0 if it is free; or negative. */
int languages_find_owner(const Process *process, const LanguageWait *wait);

/* As Runtime.read_tasks. False if it has none, or they cannot be read now. */
bool languages_read_tasks(const Target *target, const Process *process, guint most, GArray *tasks);
