/* Before a thread stops, the kernel forgets that it was in a call, and winds back one that it would
 * restart. The result of any other has taken the place of the first argument. */
#include "sampler/arch/aarch64/decode.h"
#include "sampler/arch/arch.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    MOST_CALLS = 1024
};

bool trap_read(int tid, Trap *trap)
{
    struct user_regs_struct user;
    struct iovec place = {&user, sizeof user};
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &place) != 0)
        return false;
    *trap = (Trap){tid, .call.number = -1, .is_32_bit = place.iov_len != sizeof user};
    if (trap->is_32_bit)
        return true;
    trap->user = user;
    trap->registers.known = PERF_REGISTER_MASK;
    memcpy(trap->registers.values, &user, sizeof trap->registers.values);
    trap->call.sp = user.sp;
    trap->call.pc = user.pc;
    trap->result = (int64_t)user.regs[ARM_X0];
    return true;
}

/* The kernel still has it, but tells it only at a stop for seccomp, which it knows by the stop's
 * siginfo. Naming the call for /proc would do too, but newer kernels then overwrite the value. */
static bool read_first_argument(int tid, uint64_t *argument)
{
    siginfo_t real;
    struct __ptrace_syscall_info call = {0};
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &real) != 0)
        return false;
    siginfo_t seccomp = {.si_signo = real.si_signo, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &seccomp);
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof call, &call);
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &real);
    *argument = call.seccomp.args[0];
    return call.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

static bool has_just_execed(const Trap *trap)
{
    return memcmp(trap->user.regs, (uint64_t[ARM_SP]){0}, sizeof trap->user.regs) == 0;
}

static bool is_wound_back(const Trap *trap)
{
    return trap->call.pc != trap->user.pc;
}

/* It is shown as /proc shows a thread in that call. */
static void take_as_interrupted(Trap *trap)
{
    const Syscall *syscall = syscall_find(trap->call.number, false);
    bool is_untimed = syscall->role == CALL_FUTEX && !trap->call.arguments[3];
    trap->result =
        syscall_can_be_resumed(syscall) && !is_untimed ? -ERESTART_RESTARTBLOCK : -ERESTARTSYS;
    trap->call.pc = trap->registers.values[ARM_PC] += INSTRUCTION_SIZE;
}

static bool looks_harmed(const Trap *trap)
{
    uint64_t size = trap->user.regs[ARM_X2];
    return trap->result == -EINTR || (size > PIPE_BUF && (uint64_t)trap->result - 1 < size - 1);
}

void trap_find_call(Trap *trap, MemoryReader memory)
{
    uint64_t number = trap->user.regs[ARM_NUMBER];
    uint32_t code[2] = {0};
    if (trap->is_32_bit || number >= MOST_CALLS || number == SYS_rt_sigreturn)
        return;
    if (has_just_execed(trap)) {
        trap->call.number = SYS_execve;
        return;
    }
    bool is_read = memory.read(memory.data, trap->user.pc - INSTRUCTION_SIZE, code, sizeof code);
    if (is_read ? code[0] != SYSTEM_CALL && code[1] != SYSTEM_CALL : !looks_harmed(trap))
        return;
    trap->call.number = (long)number;
    memcpy(trap->call.arguments, trap->user.regs, sizeof trap->call.arguments);
    if (code[1] == SYSTEM_CALL)
        take_as_interrupted(trap);
    else
        trap->follows_call = read_first_argument(trap->tid, &trap->call.arguments[0]) && is_read;
}

bool trap_follows_call(const Trap *trap, MemoryReader memory)
{
    (void)memory;
    return trap->follows_call;
}

/* A call that seccomp hands to a signal handler keeps its first argument, but that signal is then
 * about to be delivered, and rules out any repair. */
bool trap_has_result(const Trap *trap, MemoryReader memory)
{
    return trap_follows_call(trap, memory);
}

static void resume_with(const Trap *trap, struct user_regs_struct *user)
{
    int no_call = -1;
    ptrace(PTRACE_SETREGSET, trap->tid, NT_ARM_SYSTEM_CALL,
           &(struct iovec){&no_call, sizeof no_call});
    ptrace(PTRACE_SETREGSET, trap->tid, NT_PRSTATUS, &(struct iovec){user, sizeof *user});
}

/* The kernel turns to restart_syscall only for a thread that stays on the call's instruction. The
 * one before it nearly always sets a register, to the value which that still has. */
static void step_off_call(const Trap *trap, MemoryReader memory)
{
    struct user_regs_struct user = trap->user;
    uint32_t before = 0;
    user.pc -= INSTRUCTION_SIZE;
    memory.read(memory.data, user.pc, &before, sizeof before);
    if (instruction_changes_nothing(before, trap->registers.values))
        resume_with(trap, &user);
}

void trap_restart(const Trap *trap, MemoryReader memory, int code)
{
    (void)code;
    if (is_wound_back(trap)) {
        step_off_call(trap, memory);
        return;
    }
    /* epoll_pwait's own mask is still in force. This puts the thread's back, so that a signal which
     * only the call lets in waits for the call. */
    uint64_t mask;
    if (ptrace(PTRACE_GETSIGMASK, trap->tid, sizeof mask, &mask) == 0)
        ptrace(PTRACE_SETSIGMASK, trap->tid, sizeof mask, &mask);
    trap_call_again(trap, trap->call.arguments);
}

void trap_return(const Trap *trap, int64_t result)
{
    struct user_regs_struct user = trap->user;
    user.regs[ARM_X0] = result;
    resume_with(trap, &user);
}

bool trap_takes_argument_block(const Trap *trap)
{
    (void)trap;
    return false;
}

void trap_call_again(const Trap *trap, const uint64_t arguments[CALL_ARGUMENTS])
{
    struct user_regs_struct user = trap->user;
    memcpy(user.regs, arguments, CALL_ARGUMENTS * sizeof *arguments);
    user.pc -= INSTRUCTION_SIZE;
    resume_with(trap, &user);
}
