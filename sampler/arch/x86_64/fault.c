/* Works out the address behind a page fault from the instruction that is about to be retried. */
#include "sampler/arch/arch.h"
#include "sampler/arch/x86_64/decode.h"

enum {
    PAGE = 4096,
    CACHE_LINE = 64
};

static uint64_t value_of(const Registers *registers, int number)
{
    static const Register order[] = {X86_AX,  X86_CX,  X86_DX,  X86_BX, X86_SP,  X86_BP,
                                     X86_SI,  X86_DI,  X86_R8,  X86_R9, X86_R10, X86_R11,
                                     X86_R12, X86_R13, X86_R14, X86_R15};
    return number < 0 ? 0 : registers->values[order[number]];
}

/* A string is moved by cache lines. 0 unless the next of them reaches into a new page. */
static uint64_t find_new_page(uint64_t address)
{
    uint64_t last = address + CACHE_LINE - 1;
    return last % PAGE < CACHE_LINE ? last : 0;
}

/* Intel's processors also set the resume flag for an interrupt in a repeated instruction. */
static Fault find_in_string(const Access *access, const Registers *registers)
{
    uint64_t first = find_new_page(value_of(registers, access->base));
    uint64_t second = find_new_page(value_of(registers, access->index));
    if (access->index == NO_REGISTER)
        second = 0;
    FaultPlace place = first && second   ? FAULT_SOMEWHERE
                       : first || second ? FAULT_IN_DATA
                                         : FAULT_NONE;
    return (Fault){place, first ?: second, .is_doubtful = true};
}

Fault fault_find_address(const uint8_t code[FAULT_CODE_SIZE], const Registers *registers,
                         bool is_32_bit)
{
    Access access;
    unsigned length;
    uint64_t pc = registers->values[X86_PC];
    if (!instruction_find_access(code, is_32_bit ? 4 : 8, &access, &length) ||
        access.kind == ACCESS_UNKNOWN)
        return (Fault){.place = FAULT_SOMEWHERE};
    if (access.kind == ACCESS_NONE)
        return (Fault){FAULT_IN_CODE, .address = pc};
    if (access.kind == ACCESS_STRING)
        return find_in_string(&access, registers);
    uint64_t base =
        access.base == NEXT_INSTRUCTION ? pc + length : value_of(registers, access.base);
    uint64_t address =
        base + value_of(registers, access.index) * access.scale + access.displacement;
    return (Fault){FAULT_IN_DATA, .address = is_32_bit ? (uint32_t)address : address};
}
