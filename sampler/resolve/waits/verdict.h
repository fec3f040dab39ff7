/* What a wait is, and what it is for. */
#pragma once

#include "sampler/snapshot/snapshot.h"

typedef struct {
    WaitClass wait_class;
    Kind kind;
    char *object;
    unsigned flags; /* SampleFlag */
} Verdict;

/* From the state and the system call alone. A futex's object is left for the caller to name. */
Verdict verdict_from_call(const Snapshot *snapshot);

/* What a running thread's call or page fault works on, newly allocated; or NULL. */
char *verdict_find_operand(const Snapshot *snapshot);
