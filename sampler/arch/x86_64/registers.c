/* The orders in which DWARF and the kernel list the registers. */
#include "sampler/arch/x86_64/registers.h"

#include <signal.h>
#include <stddef.h>

/* The processor sets it in the flags that it saves for a fault, so that a breakpoint does not fire
 * again when the instruction is retried. It does not for a system call, nor for most interrupts. */
enum {
    RESUME_FLAG = 1 << 16
};

static const Register argument_registers[2][CALL_ARGUMENTS] = {
    {X86_DI, X86_SI, X86_DX, X86_R10, X86_R8, X86_R9},
    {X86_BX, X86_CX, X86_DX, X86_SI, X86_DI, X86_BP},
};

Register register_from_dwarf(uint64_t number, bool is_32_bit)
{
    static const Register order_32[] = {X86_AX, X86_CX, X86_DX, X86_BX, X86_SP,
                                        X86_BP, X86_SI, X86_DI, X86_PC};
    if (!is_32_bit)
        return MIN(number, REGISTER_COUNT);
    return number < G_N_ELEMENTS(order_32) ? order_32[number] : REGISTER_COUNT;
}

bool register_survives_calls(Register which, bool is_32_bit)
{
    return which == X86_BX || which == X86_BP ||
           (is_32_bit ? which == X86_SI || which == X86_DI : which >= X86_R12 && which <= X86_R15);
}

Registers registers_from_ptrace(const struct user_regs_struct *user)
{
    return (Registers){
        .values = {user->rax, user->rdx, user->rcx, user->rbx, user->rsi, user->rdi, user->rbp,
                   user->rsp, user->r8, user->r9, user->r10, user->r11, user->r12, user->r13,
                   user->r14, user->r15, user->rip},
        .known = (1U << REGISTER_COUNT) - 1,
        .may_be_in_fault = user->eflags & RESUME_FLAG && (int32_t)user->orig_rax < 0,
    };
}

Registers registers_from_syscall(const ProcSyscall *call, bool is_32_bit)
{
    Registers registers = {0};
    registers_set(&registers, X86_SP, call->sp);
    registers_set(&registers, X86_PC, call->pc);
    for (int i = 0; call->number >= 0 && i < CALL_ARGUMENTS; i++)
        registers_set(&registers, argument_registers[is_32_bit][i], call->arguments[i]);
    return registers;
}

void registers_get_arguments(const Registers *registers, bool is_32_bit,
                             uint64_t arguments[CALL_ARGUMENTS])
{
    for (int i = 0; i < CALL_ARGUMENTS; i++) {
        uint64_t value = registers->values[argument_registers[is_32_bit][i]];
        arguments[i] = is_32_bit ? (uint32_t)value : value;
    }
}

static Registers registers_in_order(const Register order[REGISTER_COUNT], const uint64_t *values)
{
    Registers registers = {0};
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers_set(&registers, order[i], values[i]);
    return registers;
}

Registers registers_from_perf(const uint64_t values[PERF_REGISTER_COUNT])
{
    enum {
        FLAGS = 9
    };
    static const Register order[REGISTER_COUNT] = {
        X86_AX, X86_BX, X86_CX,  X86_DX,  X86_SI,  X86_DI,  X86_BP,  X86_SP,  X86_PC,
        X86_R8, X86_R9, X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15,
    };
    Registers registers = {.may_be_in_fault = values[FLAGS] & RESUME_FLAG};
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers_set(&registers, order[i], values[i + (i >= FLAGS)]);
    return registers;
}

#define CONTEXT_WORD(field) (offsetof(ucontext_t, field) / sizeof(uint64_t))

Registers registers_from_signal_context(const uint64_t words[SIGNAL_CONTEXT_WORDS])
{
    static const Register order[REGISTER_COUNT] = {
        X86_R8, X86_R9, X86_R10, X86_R11, X86_R12, X86_R13, X86_R14, X86_R15, X86_DI,
        X86_SI, X86_BP, X86_BX,  X86_DX,  X86_AX,  X86_CX,  X86_SP,  X86_PC,
    };
    return registers_in_order(order, words + CONTEXT_WORD(uc_mcontext));
}

static uint64_t find_other_stack_64(const uint64_t *words, uint64_t sp)
{
    const uint64_t *saved = words + CONTEXT_WORD(uc_mcontext);
    uint64_t base = words[CONTEXT_WORD(uc_stack.ss_sp)];
    uint64_t size = words[CONTEXT_WORD(uc_stack.ss_size)];
    bool found = (uint16_t)saved[REG_CSGSFS] == CODE_SEGMENT_64 && !words[CONTEXT_WORD(uc_link)] &&
                 sp - base < size && saved[REG_RSP] - base >= size;
    return found ? saved[REG_RSP] : 0;
}

static uint64_t find_other_stack_32(const uint32_t *words, uint64_t sp)
{
    enum {
        LINK = 1,
        STACK_BASE = 2,
        STACK_SIZE = 4,
        SAVED_SP = 12,
        SAVED_CS = 20
    };
    bool found = (uint16_t)words[SAVED_CS] == CODE_SEGMENT_32 && !words[LINK] &&
                 sp - words[STACK_BASE] < words[STACK_SIZE] &&
                 words[SAVED_SP] - words[STACK_BASE] >= words[STACK_SIZE];
    return found ? words[SAVED_SP] : 0;
}

uint64_t signal_context_find_other_stack(const void *context, bool is_32_bit, uint64_t sp)
{
    return is_32_bit ? find_other_stack_32(context, sp) : find_other_stack_64(context, sp);
}
