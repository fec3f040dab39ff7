/* Undoes what a stop did to the system call that it interrupted. */
#pragma once

#include "sampler/capture/stop/remainder.h"

typedef enum {
    EFFECT_NONE,
    EFFECT_RESTARTED, /* it had done nothing yet, and is issued again */
    EFFECT_REISSUED,  /* it read too little from an endless source, and is issued again */
    EFFECT_FINISHED,  /* it was cut, and the rest follows */
    EFFECT_SHORT,     /* it may have been cut, and the rest cannot follow */
    EFFECT_FAILED,    /* it failed with EINTR, and may not be safe to issue again */
} Effect;

typedef struct {
    Effect effect;
    Call call;          /* that the thread was leaving, if any */
    uint64_t size;      /* the bytes that it asked to move, where they matter */
    bool completed;     /* the call had ended by itself */
    bool began_program; /* the call was an exec that succeeded, so there is none to leave */
} StopEffect;

/* For a stopped thread that was about to receive `signal`, or none. With EFFECT_FINISHED, it sets
 * `remainder`. A stop by job control has effects of its own, and is not for this function. */
StopEffect repair_stop(Task task, Trap *trap, int signal, Remainder **remainder);

/* The bytes that a reading or writing call asks to move. */
uint64_t call_transfer_size(Task task, const Call *call, bool is_32_bit);
