/* A thread's registers, and which of them are known. 32-bit threads use the low halves. */
#pragma once

#include "sampler/procfs.h"

#include <sys/user.h>

/* In the order of DWARF's numbers, which are libunwind's too. */
typedef enum {
    X86_AX,
    X86_DX,
    X86_CX,
    X86_BX,
    X86_SI,
    X86_DI,
    X86_BP,
    X86_SP,
    X86_R8,
    X86_R9,
    X86_R10,
    X86_R11,
    X86_R12,
    X86_R13,
    X86_R14,
    X86_R15,
    X86_PC,
    REGISTER_COUNT
} Register;

#define CALLEE_SAVED_64 (1U << X86_BX | 1U << X86_BP | 0xfU << X86_R12)
#define CALLEE_SAVED_32 (1U << X86_BX | 1U << X86_BP | 1U << X86_SI | 1U << X86_DI)

enum {
    RED_ZONE = 128, /* bytes below the stack pointer that a function may use */
    DWARF_SP_32 = 4,
    CODE_SEGMENT_32 = 0x23,
    CODE_SEGMENT_64 = 0x33
};

typedef struct {
    uint64_t values[REGISTER_COUNT];
    uint32_t known;
} Registers;

static inline bool registers_know(const Registers *registers, unsigned which)
{
    return which < REGISTER_COUNT && registers->known & 1U << which;
}

static inline void registers_set(Registers *registers, Register which, uint64_t value)
{
    registers->values[which] = value;
    registers->known |= 1U << which;
}

Registers registers_from_ptrace(const struct user_regs_struct *user);

/* A blocked thread shows its stack pointer, its program counter and its call's arguments. */
Registers registers_from_syscall(const ProcSyscall *call, bool is_32_bit);

void registers_get_arguments(const Registers *registers, bool is_32_bit,
                             uint64_t arguments[CALL_ARGUMENTS]);

/* For perf_event_open: which registers to ask for, and what its answer means. */
uint64_t registers_perf_mask(void);
Registers registers_from_perf(const uint64_t values[REGISTER_COUNT]);

/* The registers in a 64-bit ucontext_t, as the kernel leaves it for a signal handler. */
enum {
    SIGNAL_CONTEXT_WORDS = 24
};
Registers registers_from_signal_context(const uint64_t words[SIGNAL_CONTEXT_WORDS]);

/* If `context`, of as many bytes, is that of a handler that runs at `sp` on an alternate stack:
 * the stack pointer that the signal interrupted. Otherwise 0. */
uint64_t signal_context_find_other_stack(const void *context, bool is_32_bit, uint64_t sp);
