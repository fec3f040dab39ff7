/* What is special to the ELF files of arm64: mostly their PLT stubs. */
#include "symbolize/arch/arch.h"

#include <elf.h>

#define LANDING_PAD UINT32_C(0xd503245f) /* bti c */
#define JUMP UINT32_C(0xd61f0220)        /* br x17 */

enum {
    INSTRUCTION_SIZE = 4,
    LONGEST_STUB = 6 * INSTRUCTION_SIZE
};

const unsigned GO_CODE_UNIT = INSTRUCTION_SIZE;

bool machine_is_supported(unsigned machine)
{
    return machine == EM_AARCH64;
}

/* adrp x16 */
static bool loads_page(uint32_t instruction)
{
    return (instruction & 0x9f00001f) == 0x90000010;
}

/* Stubs grow with branch protection, and the section's first part does not. */
Range stub_find_extent(Cursor section, uint64_t offset)
{
    uint64_t start = offset - offset % INSTRUCTION_SIZE, end = start;
    if (cursor_uint32_at(section, start) != LANDING_PAD) {
        while (start && offset - start < LONGEST_STUB &&
               !loads_page(cursor_uint32_at(section, start)))
            start -= INSTRUCTION_SIZE;
        if (cursor_uint32_at(section, start - INSTRUCTION_SIZE) == LANDING_PAD)
            start -= INSTRUCTION_SIZE;
    }
    while (end - start < LONGEST_STUB && cursor_uint32_at(section, end) != JUMP)
        end += INSTRUCTION_SIZE;
    return (Range){start, end + INSTRUCTION_SIZE};
}

uint64_t stub_find_slot(Cursor stub, uint64_t address, uint64_t got, bool is_32_bit)
{
    (void)got, (void)is_32_bit;
    uint64_t at = cursor_uint32_at(stub, 0) == LANDING_PAD ? INSTRUCTION_SIZE : 0;
    uint32_t page = cursor_uint32_at(stub, at);
    uint32_t load = cursor_uint32_at(stub, at + INSTRUCTION_SIZE);
    if (!loads_page(page) || (load & 0xffc003ff) != 0xf9400211) /* ldr x17, [x16, offset] */
        return 0;
    const uint64_t sign = 1 << 20;
    uint64_t pages = (((page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3)) ^ sign) - sign;
    return ((address + at) >> 12 << 12) + (pages << 12) + (load >> 10 & 0xfff) * sizeof(uint64_t);
}
