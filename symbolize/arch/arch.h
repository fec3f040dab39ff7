/* All that naming needs to know about the processor. sampler/arch/arch.h says how to port it. */
#pragma once

#include "symbolize/cursor.h"
#include "symbolize/range.h"

/* The bytes in which Go's tables count code. */
extern const unsigned GO_CODE_UNIT;

/* Whether this build can sample code for an ELF header's e_machine. */
bool machine_is_supported(unsigned machine);

/* The stub that has the byte at `offset` in this PLT section, as offsets. */
Range stub_find_extent(Cursor section, uint64_t offset);

/* The slot that the stub at `address` jumps through, or 0. `got` is the address in DT_PLTGOT. */
uint64_t stub_find_slot(Cursor stub, uint64_t address, uint64_t got, bool is_32_bit);
