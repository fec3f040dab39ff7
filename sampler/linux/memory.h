/* Copies from the target's memory, without stopping it. */
#pragma once

#include "sampler/linux/procfs.h"
#include "sampler/snapshot/mappings.h"

/* Tries process_vm_readv on ourselves, and else /proc/PID/mem. False, with the errno of the first,
 * if neither works. */
bool memory_choose_way(void);

/* The bytes read, which end early at an unmapped page. `buffer` must be one that only this thread
 * can reach: see guard.h. */
size_t memory_read(Task task, uint64_t address, void *buffer, size_t size);

/* Packs the ranges into `buffer`, and stops at the first byte that cannot be read. */
size_t memory_read_ranges(Task task, const MemoryRange *ranges, size_t count, void *buffer);

/* It lasts as long as `task` does. */
MemoryReader memory_reader(const Task *task);

/* Reads the range, to show that it is there and not locked. Until the next call, any thread may
 * then read it without an errand. */
bool memory_vouch(Task task, MemoryRange range);

/* Finds out whether the memory is locked now, so that the first real read does not hang. */
void memory_probe(Task task);

/* All of a file of /proc for which the kernel takes the address space's lock, or NULL. */
char *memory_read_file(Task task, const char *name);

/* The command line, ended by NULL, for one g_free(). NULL if it is empty or cannot be read. */
const char **memory_read_arguments(Task task);

/* The address of the thread's list of robust futexes, or 0. */
uint64_t memory_find_robust_list(Task task);

/* It has no deadline: a write that was given up could land after the thread has moved on. */
bool memory_write(Task task, uint64_t address, const void *bytes, size_t size);
