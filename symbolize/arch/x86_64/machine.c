/* What is special to the ELF files of x86-64 and 32-bit x86: mostly their PLT stubs. */
#include "symbolize/arch/arch.h"

#include <elf.h>

enum {
    STUB_SIZE = 16,
    SHORT_STUB_SIZE = 8,
    JUMP_SIZE = 6,
    OPCODE_INDIRECT = 0xff,
    JUMP_VIA_ADDRESS = 0x25, /* relative to rip in 64-bit code */
    JUMP_VIA_EBX = 0xa3,
};

const unsigned GO_CODE_UNIT = 1;

bool machine_is_supported(unsigned machine)
{
    return machine == EM_X86_64 || machine == EM_386;
}

/* A short stub is a jump and a two-byte no-op. sh_entsize cannot be trusted to say so. */
Range stub_find_extent(Cursor section, uint64_t offset)
{
    const uint8_t *first = cursor_take(&section, SHORT_STUB_SIZE);
    bool is_short = first && first[0] == OPCODE_INDIRECT && first[6] == 0x66 && first[7] == 0x90;
    uint64_t size = is_short ? SHORT_STUB_SIZE : STUB_SIZE;
    return (Range){offset / size * size, offset / size * size + size};
}

uint64_t stub_find_slot(Cursor stub, uint64_t address, uint64_t got, bool is_32_bit)
{
    for (size_t i = 0; i + JUMP_SIZE <= stub.left; i++) {
        int32_t operand = (int32_t)cursor_uint32_at(stub, i + 2);
        if (stub.data[i] == OPCODE_INDIRECT && stub.data[i + 1] == JUMP_VIA_EBX)
            return got + operand;
        if (stub.data[i] == OPCODE_INDIRECT && stub.data[i + 1] == JUMP_VIA_ADDRESS)
            return is_32_bit ? (uint32_t)operand : address + i + JUMP_SIZE + operand;
    }
    return 0;
}
