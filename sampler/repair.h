/* Undoes what a stop did to the system call that it interrupted, where that is possible. */
#pragma once

#include "sampler/arch/arch.h"
#include "sampler/syscalls.h"

typedef enum {
    EFFECT_NONE,
    EFFECT_RESTARTED, /* it would have failed with EINTR, and is issued again */
    EFFECT_REISSUED,  /* it read too little from an endless source, and is issued again */
    EFFECT_SHORT,     /* it moved less than it was asked to, which may be our doing */
    EFFECT_WOKEN,     /* it stopped waiting early, and reported success */
    EFFECT_FAILED,    /* it failed with EINTR, and may not be safe to issue again */
} Effect;

typedef struct {
    Effect effect;
    Call call;          /* that the thread was leaving, if any */
    uint64_t size;      /* the bytes that it asked to move */
    uint64_t moved;     /* the bytes that it did, if some but not all */
    bool completed;     /* the call had ended by itself */
    bool began_program; /* the call was an exec that succeeded, so there is none to leave */
    bool is_32_bit;
} StopEffect;

/* For a stopped thread. A stop by job control has effects of its own, which are left as they are.
 */
StopEffect repair_stop(Task task, const struct user_regs_struct *registers, bool is_job_control);

/* The bytes that a reading or writing call asks to move. */
uint64_t call_transfer_size(Task task, const Call *call, bool is_32_bit);

/* Whether the call goes on until it has moved them all, unless something interrupts it. */
bool call_moves_everything(const Call *call);

/* Interrupted, such a wait returns what it has submitted or collected so far, so it cannot be
 * issued again. */
bool call_can_end_early(const Call *call);

int call_written_descriptor(const Call *call);
