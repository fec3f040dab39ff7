/* Works out the address behind a page fault from the instruction that is about to be retried. */
#include "sampler/arch/aarch64/decode.h"

static uint64_t find_index(const Access *access, const Registers *registers)
{
    enum {
        UNSIGNED_WORD = 2,
        SIGNED_WORD = 6
    };
    if (access->index == NO_REGISTER || access->index == ZERO_REGISTER)
        return 0;
    uint64_t index = registers->values[access->index];
    index = access->index_extension == UNSIGNED_WORD ? (uint32_t)index
            : access->index_extension == SIGNED_WORD ? (uint64_t)(int32_t)index
                                                     : index;
    return index << access->index_shift;
}

Fault fault_find_address(const uint8_t code[FAULT_CODE_SIZE], const Registers *registers,
                         bool is_32_bit)
{
    Access access;
    uint32_t instruction = cursor_uint32_at((Cursor){code, .left = FAULT_CODE_SIZE}, 0);
    if (is_32_bit || !instruction_find_access(instruction, &access))
        return (Fault){.place = FAULT_SOMEWHERE};
    return (Fault){FAULT_IN_DATA, .address = registers->values[access.base] + access.offset +
                                             find_index(&access, registers)};
}
