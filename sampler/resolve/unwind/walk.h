/* Turns a snapshot's registers and stack into addresses, and says why they end where they do. */
#pragma once

#include "sampler/resolve/unwind/address_cache.h"

/* Deeper stacks are cut. Real ones, recursive parsers included, stay in the hundreds. */
enum {
    MAX_FRAMES = 4096
};

typedef struct {
    uint64_t pc;
    const CodeRegion *region; /* NULL if nothing is mapped there */
    AddressFacts *facts;      /* NULL outside a module */
    bool inferred;
    bool is_vague; /* it is in that function, but perhaps at another call */
    uint64_t sp;   /* 0 in a live walk */
} WalkFrame;

/* Replaces `frames` with the stack, innermost first, and updates the snapshot's hints. True in
 * `hinted` asks the pause thread to look at them. */
StackEnd walk_snapshot(AddressCache *cache, const Snapshot *snapshot, GArray *frames, bool *hinted);
