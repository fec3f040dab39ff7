/* Finds the states that a process's interpreters keep of its threads. */
#pragma once

#include "sampler/runtimes/python/objects.h"

typedef struct Threads Threads;

/* `runtime` is the address of _PyRuntime. */
Threads *threads_new(uint64_t runtime);
void threads_free(Threads *threads);

/* Appends those of the thread's states that have frames: one for each interpreter that it is in.
 * False if the lists are broken. */
bool threads_find_states(Threads *threads, const Heap *heap, int tid, GArray *states);

/* The state that was last found for the thread, or 0. */
uint64_t threads_recall_state(const Threads *threads, int tid);

bool threads_found_any(const Threads *threads);

/* The state whose word at `offset` is `value`, or 0. */
uint64_t threads_search(const Threads *threads, const Heap *heap, uint16_t offset, uint64_t value);

uint64_t threads_first_interpreter(const Threads *threads, const Heap *heap);

/* Both give 0 for none. */
int state_read_tid(const Heap *heap, uint64_t state);
uint64_t state_read_frame(const Heap *heap, uint64_t state);
