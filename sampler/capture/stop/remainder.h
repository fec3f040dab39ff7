/* The rest of a system call that a stop has cut, which the thread is made to issue.
 *
 * It is always the same call, since a seccomp filter may allow no other. At its end the thread gets
 * its own registers back, with the result that one whole call would have had. */
#pragma once

#include "sampler/arch/arch.h"
#include "sampler/linux/descriptors.h"
#include "sampler/linux/memory.h"

typedef struct Remainder Remainder;

/* `wanted` is the count that completes the call. It takes `segments`, the MemoryRange of a vector
 * call, or NULL. */
Remainder *remainder_new(Task task, const Trap *trap, const Call *call, uint64_t wanted,
                         GArray *segments, Protocol protocol);
void remainder_free(Remainder *remainder);

/* Sets the stopped thread's registers to issue the next piece. If that fails, it ends the call. */
bool remainder_issue(Remainder *remainder);

typedef enum {
    REMAINDER_GOES_ON,
    REMAINDER_ENDED,
    REMAINDER_RAISED_SIGPIPE, /* ended, with a signal that the whole call would not have raised */
} RemainderState;

/* When a piece has returned. Issues the next, or ends the call. */
RemainderState remainder_advance(Remainder *remainder, int64_t result);

/* Ends the call with what it has done so far, as a signal would have. */
void remainder_end(const Remainder *remainder);
