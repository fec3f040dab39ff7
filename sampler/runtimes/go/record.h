/* The runtime's record of one goroutine. */
#pragma once

#include "sampler/runtimes/go/layout.h"

typedef enum {
    GO_DEAD, /* or not to be read */
    GO_PARKED,
    GO_QUEUED,
    GO_ON_THREAD,
    GO_MOVING, /* its stack is being copied */
} GoState;

typedef struct {
    uint64_t address;
    uint64_t id;
    uint64_t start; /* of the function that it began in */
    uint64_t m;
    uint64_t waiting; /* the first of its places in channels' queues */
    Range stack;
    uint64_t sp; /* these two are where it last left its own code */
    uint64_t pc;
    uint64_t link; /* that register, where there is one */
    GoState state;
    uint8_t turns; /* how often it has left a thread, modulo 256 */
} GoRecord;

GoRecord go_record_decode(const GoLayout *layout, uint64_t address, const uint8_t *bytes);

/* Fills in each from its address. */
void go_records_read(const GoLayout *layout, const Excerpt *memory, GoRecord *records,
                     size_t count);

/* Whether its frames are the same at both readings, though its stack may have moved. */
bool go_record_is_unchanged(const GoRecord *before, const GoRecord *after);
