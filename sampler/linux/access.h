/* Checks, before any sampling, that a process can be sampled; and if not, says why not. */
#pragma once

#include "sampler/linux/procfs.h"

/* What decides whether the kernel lets us read a process. */
typedef struct {
    unsigned own_uid;
    unsigned target_uid;
    int yama_scope; /* 0 without Yama */
    bool has_ptrace_capability;
    bool is_dumpable;
} AccessFacts;

/* The cause of a refusal and its cure. `command_line` is ours, quoted for a shell. */
char *access_explain(const AccessFacts *facts, int pid, const char *command_line);

/* `id` may be a thread's: `task` gets its process too. */
bool access_check(int id, const char *command_line, Task *task, char name[THREAD_NAME_MAX],
                  GError **error);

/* What would forbid sampling even a command of our own. */
bool access_check_system(const char *command_line, GError **error);
