/* Reads what a blocked thread's call refers to, while it still does. calls.c reads its path. */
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

/* What each of a process's descriptors was when it was last read. */
typedef struct {
    GHashTable *by_number; /* may be NULL */
} SightedFiles;

void sighted_files_clear(SightedFiles *files);

/* A thread that has left its wait may have closed a descriptor, and opened another in its place. */
void wait_facts_confirm(Snapshot *snapshot, SightedFiles *files, bool has_moved_on);

void wait_facts_read_wchan(Snapshot *snapshot);

/* For a wait that ended before its state letter was read. */
bool wait_facts_suggest_disk(const Snapshot *snapshot);
