/* Finds the caller of a sleeping leaf, whose return address is in a register that /proc omits.
 *
 * Each call that can have led there is tried: its frame's rules must find a return address, after a
 * call that can have entered its function. The answer stands only if one function is left. */
#pragma once

#include "sampler/resolve/unwind/address_cache.h"

typedef enum {
    LINK_LOST,
    LINK_FOUND,
    LINK_IN_FUNCTION, /* which has several such calls, all with the same frame */
} LinkSearch;

/* Finishes a step that has ended in STEP_NEEDS_LINK. */
LinkSearch lost_link_find(AddressCache *cache, AddressFacts *leaf, uint64_t bias, Step *step);
