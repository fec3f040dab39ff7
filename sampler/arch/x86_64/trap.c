#include "sampler/arch/x86_64/registers.h"

#include <stddef.h>
#include <string.h>
#include <sys/ptrace.h>

enum {
    CALL_LENGTH = 2, /* of syscall, and of int 0x80 */
    SOCKETCALL_32 = 102
};

bool trap_read(int tid, Trap *trap)
{
    struct user_regs_struct user;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &user) != 0)
        return false;
    *trap = trap_from_ptrace(tid, &user);
    return true;
}

Trap trap_from_ptrace(int tid, const struct user_regs_struct *user)
{
    bool is_32_bit = user->cs == CODE_SEGMENT_32;
    Trap trap = {
        .tid = tid,
        .user = *user,
        .registers = registers_from_ptrace(user),
        .call = {.number = (int32_t)user->orig_rax, .sp = user->rsp, .pc = user->rip},
        .result = is_32_bit ? (int32_t)user->rax : (int64_t)user->rax,
        .is_32_bit = is_32_bit,
    };
    registers_get_arguments(&trap.registers, is_32_bit, trap.call.arguments);
    return trap;
}

void trap_find_call(Trap *trap, MemoryReader memory)
{
    (void)trap, (void)memory;
}

/* A return from a handler clears orig_rax, so nothing asks. */
bool trap_has_signal_frame(const Trap *trap, MemoryReader memory)
{
    (void)trap, (void)memory;
    return false;
}

/* orig_rax keeps a call's number until the thread is back in user space. Before then the kernel may
 * have wound it back to issue the call again, or sent it to a signal handler, and a second stop can
 * find it so. The syscall instruction leaves its own end in rcx; int 0x80 leaves nothing. */
bool trap_follows_call(const Trap *trap, MemoryReader memory)
{
    static const uint8_t int_80[CALL_LENGTH] = {0xcd, 0x80};
    uint8_t before[CALL_LENGTH];
    if (trap->call.number < 0)
        return false;
    if (!trap->is_32_bit)
        return trap->user.rcx == trap->user.rip;
    return memory.read(memory.data, trap->user.rip - CALL_LENGTH, before, sizeof before) ==
               sizeof before &&
           memcmp(before, int_80, sizeof before) == 0;
}

/* A call that seccomp hands to a signal handler has its own number for a result. */
bool trap_has_result(const Trap *trap, MemoryReader memory)
{
    return trap->result != trap->call.number && trap_follows_call(trap, memory);
}

void trap_restart(const Trap *trap, MemoryReader memory, int code)
{
    (void)memory;
    ptrace(PTRACE_POKEUSER, trap->tid, offsetof(struct user_regs_struct, rax), (long)-code);
}

/* With no call's number in orig_rax, the kernel takes rax as it is. */
static void resume_with(const Trap *trap, struct user_regs_struct *user, uint64_t rax)
{
    user->rax = rax;
    user->orig_rax = -1;
    ptrace(PTRACE_SETREGS, trap->tid, NULL, user);
}

void trap_return(const Trap *trap, int64_t result)
{
    struct user_regs_struct user = trap->user;
    resume_with(trap, &user, result);
}

bool trap_takes_argument_block(const Trap *trap)
{
    return trap->is_32_bit && trap->call.number == SOCKETCALL_32;
}

void trap_call_again(const Trap *trap, const uint64_t arguments[CALL_ARGUMENTS])
{
    struct user_regs_struct user = trap->user;
    unsigned long long *places[2][CALL_ARGUMENTS] = {
        {&user.rdi, &user.rsi, &user.rdx, &user.r10, &user.r8, &user.r9},
        {&user.rbx, &user.rcx, &user.rdx, &user.rsi, &user.rdi, &user.rbp},
    };
    for (int i = 0; i < CALL_ARGUMENTS; i++)
        *places[trap->is_32_bit][i] = arguments[i];
    user.rip -= CALL_LENGTH;
    resume_with(trap, &user, trap->call.number);
}
