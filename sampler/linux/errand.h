/* Sends a read of the target's memory to a thread of its own, so that we can give up on it.
 *
 * Such a read waits for the address space's lock, and for pages from swap or a file server. Most
 * return at once, and a thread would triple their cost. So errands are for processes whose memory
 * has lately been slow, and for the thread that may never wait. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* From now on, the calling thread reads only by errand, and waits `limit_ns` at most. */
void errand_insist(int64_t limit_ns);

/* While this is set, that limit spares a read which only lacks a CPU: a call's remainder depends on
 * it, and lost bytes are worse than a long hold. */
void errand_set_vital(bool vital);

bool errand_is_needed(int pid);
void errand_note_slow(int pid);

/* Gives what `run` makes of a copy of `arguments`, for g_free(). NULL with errno EWOULDBLOCK if it
 * blocks, or if an earlier one still does that is recent or has the same `address`. */
typedef void *(*ErrandFunc)(const void *arguments);
void *errand_run(int pid, uint64_t address, ErrandFunc run, const void *arguments, size_t size);
