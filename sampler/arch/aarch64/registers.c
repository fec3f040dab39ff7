/* The places in which the kernel lists the registers. */
#include "sampler/arch/arch.h"

#include <string.h>

/* The words of a signal's frame. */
enum {
    CONTEXT_FLAGS = 16,
    CONTEXT_LINK,
    CONTEXT_STACK_BASE,
    CONTEXT_STACK_SIZE = 20,
    CONTEXT_REGISTERS = 39,
    CONTEXT_EXTENSION = SIGNAL_CONTEXT_WORDS - 1,
    FLOATING_POINT_MAGIC = 0x46508001,
    MOST_SIGNAL_FRAME = 16 << 10 /* 5 KiB, or 13 with the widest vectors */
};

Register register_from_dwarf(uint64_t number, bool is_32_bit)
{
    return is_32_bit || number > ARM_SP ? REGISTER_COUNT : number;
}

bool register_survives_calls(Register which, bool is_32_bit)
{
    return !is_32_bit && which >= ARM_X19 && which <= ARM_FP;
}

Registers registers_from_syscall(const ProcSyscall *call, bool is_32_bit)
{
    Registers registers = {0};
    registers_set(&registers, ARM_SP, call->sp);
    registers_set(&registers, ARM_PC, call->pc);
    for (int i = 0; !is_32_bit && call->number >= 0 && i < CALL_ARGUMENTS; i++)
        registers_set(&registers, ARM_X0 + i, call->arguments[i]);
    return registers;
}

Registers registers_from_perf(const uint64_t values[PERF_REGISTER_COUNT])
{
    Registers registers = {.known = PERF_REGISTER_MASK};
    memcpy(registers.values, values, sizeof registers.values);
    return registers;
}

Registers registers_from_signal_context(const uint64_t words[SIGNAL_CONTEXT_WORDS])
{
    return registers_from_perf(words + CONTEXT_REGISTERS);
}

uint64_t signal_context_find_other_stack(const void *context, bool is_32_bit, uint64_t sp)
{
    const uint64_t *words = context;
    if (is_32_bit || (uint32_t)words[CONTEXT_EXTENSION] != FLOATING_POINT_MAGIC)
        return 0;
    uint64_t base = words[CONTEXT_STACK_BASE], size = words[CONTEXT_STACK_SIZE];
    uint64_t saved_sp = words[CONTEXT_REGISTERS + ARM_SP];
    bool found = !words[CONTEXT_FLAGS] && !words[CONTEXT_LINK] && sp - base < size &&
                 saved_sp - base >= size;
    return found ? saved_sp : 0;
}

/* The stack may end first, so less and less of it is tried. */
bool trap_has_signal_frame(const Trap *trap, MemoryReader memory)
{
    enum {
        STEP = 1024
    };
    uint8_t below[MOST_SIGNAL_FRAME];
    size_t size = sizeof below;
    while (size && memory.read(memory.data, trap->call.sp - size, below, size) != size)
        size -= STEP;
    return memmem(below, size, &trap->user, sizeof trap->registers.values);
}
