/* What was under way just before a command was launched, and so is none of its doing. The first
 * pause cannot tell: the command has had milliseconds by then. */
#pragma once

#include "sampler/linux/procfs.h"

typedef struct {
    int64_t taken_ns;
    GHashTable *calls;   /* tid -> ProcSyscall, for the servers and their descendants */
    GHashTable *sockets; /* the inodes that those had open */
    GHashTable *alarms;  /* see alarms_list(); or NULL */
} Backlog;

/* `servers` holds pids, and may be NULL. */
Backlog *backlog_new(const GArray *servers);
void backlog_free(Backlog *backlog);
