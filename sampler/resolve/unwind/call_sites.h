/* Lists the calls, in all of a process's files, through which a function can have been entered. */
#pragma once

#include "sampler/resolve/unwind/address_cache.h"

typedef struct {
    AddressFacts *facts; /* of its return address */
    uint64_t bias;
} CallSite;

/* Appends each CallSite that leads to `facts` directly, by a stub, or by tail calls. False if there
 * may be others, as some file takes the function's address. */
bool call_sites_list(AddressCache *cache, const Mappings *mappings, AddressFacts *facts,
                     uint64_t bias, GArray *sites);
