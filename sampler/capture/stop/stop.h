/* One stop of one thread, which the tracing thread and the pause thread share. */
#pragma once

#include "profile/sample.h"
#include "sampler/capture/stop/repair.h"

#include <stdatomic.h>

/* A thread that is on a CPU stops well within this time. */
#define STOP_BRIEF_NS (200 * NS_PER_US)

typedef enum {
    STOP_COMING,
    STOP_HELD,
    STOP_FINISHING, /* released, but traced until its remainder ends */
    STOP_OVER,
    STOP_LOST, /* the thread ended before it stopped */
} StopState;

/* The fields after `state` are valid from STOP_HELD on. */
typedef struct {
    Task task;
    int64_t interrupted_ns;
    _Atomic StopState state;
    Trap trap;
    StopEffect effect;
    bool was_prompt;        /* it stopped within STOP_BRIEF_NS */
    atomic_bool is_overdue; /* set before the deadline lets it go */
    int64_t held_ns;        /* valid once it is released */
} Stop;

typedef void (*StopVisitor)(Stop *stop, void *data);
