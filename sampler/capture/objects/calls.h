/* The path or descriptor that a running thread's system call works on. */
#pragma once

#include "sampler/capture/target.h"

/* While the thread is held on its way out of the call, since it may close the descriptor or reuse
 * the path's buffer next. At most one read of its memory, and one of a link. */
void calls_read_held(Thread *thread, const Stop *stop);

/* For a thread that was seen running, and has blocked in `call` since. The caller checks that it is
 * still there afterwards. */
void calls_read_blocked(Thread *thread, const Call *call);

/* Drops what was read of a call that had ended meanwhile. */
void calls_forget(Snapshot *snapshot);

/* A path argument as it was passed, and the folder that it starts from. */
void calls_read_path(Thread *thread, const Call *call);

/* Whether its next stop is likely to need a path from its memory. */
bool calls_expect_path(const Thread *thread);

/* Before a stop: repeats the last one's reads, which takes their cold start out of it. */
void calls_rehearse(Thread *thread);

/* After the stop: makes the path absolute. */
void calls_finish(Thread *thread);
