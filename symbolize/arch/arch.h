/* All that naming needs to know about the processor. sampler/arch/arch.h says how to port it. */
#pragma once

#include "symbolize/cursor.h"

/* The bytes in which Go's tables count code. */
extern const unsigned GO_CODE_UNIT;

/* Whether this build can sample code for an ELF header's e_machine. */
bool machine_is_supported(unsigned machine);

/* Of each stub in the PLT section whose code this is. */
uint64_t stub_find_size(Cursor section);

/* The slot that the stub at `address` jumps through, or 0. `got` is the address in DT_PLTGOT. */
uint64_t stub_find_slot(Cursor stub, uint64_t address, uint64_t got, bool is_32_bit);
