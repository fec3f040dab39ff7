/* The arithmetic of weights: how one thread's counters correct its samples in one stratum.
 *
 * Pauses say where a thread was, and `schedstat` for how long it was runnable. They disagree when
 * waits are about as short as a pause, since the sampler's own waking ends or begins some. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What a sample is worth as evidence. */
typedef enum {
    PART_FAR_CODE, /* running: seen from another core or its own, in its code or at a call */
    PART_FAR_CALL,
    PART_NEAR_CODE,
    PART_NEAR_CALL,
    PART_SHORT_WAIT, /* the thread had run again by the next pause */
    PART_LONG_WAIT,  /* the first pause of any other wait; the rest of it is certain */
    PART_COUNT
} Part;

/* Times are in nanoseconds, and leave out what is certain. */
typedef struct {
    double sampled[PART_COUNT];
    double near_waits;
    double runnable; /* by the kernel's count */
    double pause;    /* the mean weight of one */
} Stratum;

typedef struct {
    double factors[PART_COUNT];
    bool is_biased; /* samples and counters differ by more than chance */
    bool is_unseen; /* no sample was running, so what the waits give up has no place */
} Correction;

double stratum_running(const Stratum *stratum);

/* Too little running to judge by itself. */
bool stratum_is_sparse(const Stratum *stratum);

/* The factors keep the thread's total. False if there is nothing to trade. */
bool stratum_correct(const Stratum *stratum, Correction *correction);
