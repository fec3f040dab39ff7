/* Knows a futex wait as one for the GIL, a lock or a thread, and finds whom that belongs to. */
#pragma once

#include "sampler/runtimes/python/threads.h"

/* `runtime` is the address of _PyRuntime. */
LanguageWait waits_identify(const Heap *heap, const Threads *threads, uint64_t runtime,
                            const Snapshot *snapshot, int tid);

int waits_find_owner(const Heap *heap, const LanguageWait *wait);
