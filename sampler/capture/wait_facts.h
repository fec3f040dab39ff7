/* Reads what a blocked thread's call refers to, while it still does: descriptors and paths. */
#pragma once

#include "sampler/linux/descriptors.h"
#include "sampler/snapshot/snapshot.h"

/* The last epoll set that a thread waited on, which an event loop waits on again and again. */
typedef struct {
    int fd;
    ProcFile file;
    char *info;
    GArray *descriptors;
    unsigned count;
} EpollMemory;

void epoll_memory_clear(EpollMemory *memory);

/* A process's epoll sets that were too large to show. */
typedef struct {
    GHashTable *next_read_ns; /* by descriptor; may be NULL */
} LargeSets;

void large_sets_clear(LargeSets *sets);

void wait_facts_read(Snapshot *snapshot, EpollMemory *epoll, LargeSets *large_sets);
void wait_facts_read_wchan(Snapshot *snapshot);

/* For a wait that ended before its state letter was read. */
bool wait_facts_suggest_disk(const Snapshot *snapshot);
