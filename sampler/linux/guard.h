/* Lets the pause thread be replaced when a read of the target never returns.
 *
 * Such a read can wait on the target's memory lock, its exec lock, or a dead file system, and no
 * signal but SIGKILL ends it. The thread is then abandoned. If the call does return, the thread
 * jumps to its exit without touching shared state, so a guarded call may only write to memory
 * that no other thread can reach. Until then, calls like the stuck one fail at once. */
#pragma once

#include <setjmp.h>
#include <stdbool.h>

typedef enum {
    GUARD_MEMORY,
    GUARD_PROC,
    GUARD_FILES
} GuardKind;

typedef struct Guard Guard;

Guard *guard_new(void);
void guard_free(Guard *guard);

/* Called by the thread itself. `leave` is where it goes once it has been abandoned. */
void guard_install(Guard *guard, jmp_buf *leave);

/* Around a call that may block. False, as a refusal, if one like it is stuck. */
bool guard_enter(GuardKind kind, int pid);
void guard_leave(void);

bool guard_is_stuck(GuardKind kind, int pid);

/* A refusal is a failure that may pass, with errno EWOULDBLOCK. Each thread counts its own, so that
 * whatever was learnt across one is not kept as final. */
void guard_refuse(void);
unsigned guard_count_refusals(void);

/* Called at a steady beat by another thread. True if the guarded thread has been in one call for
 * `beats` of them: it is now abandoned, and `guard` is no longer the caller's. */
bool guard_abandon_if_stuck(Guard *guard, unsigned beats, int *pid);
