/* All that the sampler needs to know about the processor.
 *
 * To port it:
 * 1. Write NAME/processor.h, with the constants that the others have, and include it below.
 * 2. Define in NAME/ what aarch64/ defines of this header and frame_state.h, and likewise for
 *    symbolize/arch/arch.h. The Makefile builds the folders named as the compiler's target is.
 * 3. The trap_ functions decide whether a stop is harmless. Run test_cut_calls.py and
 *    test_fragile_calls.py.
 * 4. Run test_stack_every_instruction.py, which compares the walk with libunwind's. */
#pragma once

#include "sampler/arch/call.h"
#include "symbolize/module.h"

#include <sys/user.h>

/* Where a C library's descriptor of a thread points into itself, and where it has the thread's id.
 * No layout is public, so a descriptor counts only if that pointer is right. */
typedef struct {
    size_t self;
    size_t self_target;
    size_t tid;
    size_t pointer_size;
} ThreadLayout;

#if defined(__x86_64__)
#include "sampler/arch/x86_64/processor.h"
#elif defined(__aarch64__)
#include "sampler/arch/aarch64/processor.h"
#else
#error "stackpause has not been ported to this processor"
#endif

#define REGISTER_BIT(which) (UINT64_C(1) << (which))

/* A thread's registers, and which of them are known. 32-bit threads use the low halves. */
typedef struct {
    uint64_t values[REGISTER_COUNT];
    uint64_t known;
    bool may_be_in_fault; /* it seems to have entered the kernel by one; see fault_find_address() */
} Registers;

static inline bool registers_know(const Registers *registers, unsigned which)
{
    return which < REGISTER_COUNT && registers->known & REGISTER_BIT(which);
}

static inline void registers_set(Registers *registers, Register which, uint64_t value)
{
    registers->values[which] = value;
    registers->known |= REGISTER_BIT(which);
}

/* REGISTER_COUNT for one that is not kept track of. */
Register register_from_dwarf(uint64_t number, bool is_32_bit);

/* Whether a function has to leave it as its caller had it. */
bool register_survives_calls(Register which, bool is_32_bit);

Registers registers_from_syscall(const ProcSyscall *call, bool is_32_bit);

/* Never NULL: a number that is not in the table has no name, and CALL_OTHER. */
const Syscall *syscall_find(long number, bool is_32_bit);

/* For a name that the table has. */
const Syscall *syscall_named(const char *name);

/* Whether the table has a call with such a name. `pattern` may have * and ?. */
bool syscall_any_matches(const char *pattern);

/* Sees through socketcall, for which it reads the target's memory. */
Call call_decode(const ProcSyscall *raw, bool is_32_bit, MemoryReader memory);

/* Sees through restart_syscall too, and gives every futex wait futex()'s arguments. */
Call call_decode_wait(const ProcSyscall *raw, bool is_32_bit, MemoryReader memory);

/* A thread that ptrace has stopped, and the call that it was in or leaving. */
typedef struct {
    int tid;
    struct user_regs_struct user;
    Registers registers;
    ProcSyscall call;
    int64_t result;
    bool is_32_bit;
    bool follows_call; /* for the processor's own use */
} Trap;

bool trap_read(int tid, Trap *trap);

/* Fills in `call`, where that takes more than the registers. If TRAP_KNOWS_CALL is false, a thread
 * that is back from a signal handler passes for one that leaves the call which that interrupted,
 * with a wrong first argument. */
void trap_find_call(Trap *trap, MemoryReader memory);

/* Whether a signal's frame with these very registers lies under the stack. It may be an old one. */
bool trap_has_signal_frame(const Trap *trap, MemoryReader memory);

/* Whether the thread stands just after the call that `call` has. */
bool trap_follows_call(const Trap *trap, MemoryReader memory);

/* Whether `result` is the call's, with the thread just after it. */
bool trap_has_result(const Trap *trap, MemoryReader memory);

/* Has the thread issue the call anew as it leaves the stop, as for that ERESTART code. Unless
 * TRAP_KNOWS_CALL, a signal that comes meanwhile is handled before the call, whatever the code. */
void trap_restart(const Trap *trap, MemoryReader memory, int code);

/* At this stop or a later one: issues the same call anew, or returns from the first with all its
 * registers as they were. */
void trap_call_again(const Trap *trap, const uint64_t arguments[CALL_ARGUMENTS]);
void trap_return(const Trap *trap, int64_t result);

/* Whether the call's real arguments are words in memory, at which its second points. */
bool trap_takes_argument_block(const Trap *trap);

/* The answer of perf_event_open, when it is asked for PERF_REGISTER_MASK. */
Registers registers_from_perf(const uint64_t values[PERF_REGISTER_COUNT]);

/* From what the kernel leaves at the stack pointer to which a 64-bit signal handler returns. */
Registers registers_from_signal_context(const uint64_t words[SIGNAL_CONTEXT_WORDS]);

/* If `context`, of as many words, is that of a handler that runs at `sp` on an alternate stack:
 * the stack pointer that the signal interrupted. Otherwise 0. */
uint64_t signal_context_find_other_stack(const void *context, bool is_32_bit, uint64_t sp);

typedef enum {
    FAULT_NONE, /* an interrupt in that instruction only looks like one */
    FAULT_SOMEWHERE,
    FAULT_IN_CODE, /* the instruction uses no memory but its own */
    FAULT_IN_DATA, /* unless its own was missing */
} FaultPlace;

typedef struct {
    FaultPlace place;
    uint64_t address;
    bool is_doubtful; /* now and then, an interrupt looks just the same */
} Fault;

enum {
    FAULT_CODE_SIZE = 16
};

/* For a thread that may be in a fault, from the code at its program counter. */
Fault fault_find_address(const uint8_t code[FAULT_CODE_SIZE], const Registers *registers,
                         bool is_32_bit);

/* A frame of a JIT's code that is not whole. */
typedef struct {
    int64_t depth;     /* from the stack pointer to the return address; negative if it is unknown */
    bool has_saved_fp; /* just below that */
    bool is_in_register; /* the return address is; `depth` then leads to the caller's frame */
} GeneratedFrame;

enum {
    GENERATED_CODE_SIZE = 96
};

/* After `done` bytes from a function's entry; and before code that runs straight on to a return. */
GeneratedFrame generated_follow_prologue(const uint8_t code[GENERATED_CODE_SIZE], size_t done);
GeneratedFrame generated_follow_epilogue(const uint8_t code[GENERATED_CODE_SIZE]);

/* The bytes that the first instruction after a call takes off the stack. */
int64_t generated_find_pop(const uint8_t code[GENERATED_CODE_SIZE]);

/* What the call that ends at `pc` leads to, from the code before that; 0 if it does not say. */
uint64_t generated_find_callee(const uint8_t code[GENERATED_CALL_SIZE], uint64_t pc);

/* The few pieces of machine code that a walk has to recognise. Addresses are the module's own. */

typedef enum {
    PRECEDED_BY_NOTHING,
    PRECEDED_BY_CALL,
    PRECEDED_BY_INDIRECT_CALL
} Preceded;

/* Whether `address` can be a return address. A direct call also gives its target. */
Preceded code_before(const Module *module, uint64_t address, uint64_t *target);

bool code_follows_system_call(const Module *module, uint64_t address);

/* The call whose number the code before `pc` loads, if restart_syscall can resume it; or NULL. */
const Syscall *code_find_loaded_call(MemoryReader memory, uint64_t pc);

/* What a signal handler returns to, and what the function given to makecontext does. */
bool code_is_signal_return(const Module *module, uint64_t address);
bool code_is_context_end(const Module *module, uint64_t address);

/* Whether a thread at `address` has yet to run a program's first instruction, or its own. */
bool code_is_first_instruction(const Module *module, uint64_t address, const Registers *registers);

/* For code with no unwind rules: the call before `address` is a thread's or a program's first. */
bool code_is_outermost_call(const Module *module, uint64_t address);

/* 0 for a file that is not position-independent, whose header is elsewhere. */
uint64_t code_find_entry_point(const Module *module);

typedef struct {
    uint64_t from;
    uint64_t to;
    bool is_call; /* `from` is then its return address */
} Jump;

/* Appends every direct call and unconditional jump to `targets`. Only if calls push nothing. */
void code_list_jumps(const Module *module, Range targets, GArray *jumps);

/* Where a jump first leads out of `part`: for a function's cold part, into the function. */
uint64_t code_find_exit(const Module *module, Range part);

/* Whether `function` can only return: nothing in it jumps, or runs on, into another. */
bool code_is_closed(const Module *module, Range function);

/* Whether `function` ends, on some path, in a jump to `target`: a tail call. */
bool code_jumps_to(const Module *module, Range function, uint64_t target);

/* A frame's shape, worked out from its function's code by following the stack pointer. */

typedef enum {
    LAYOUT_UNKNOWN,
    LAYOUT_FIXED,   /* the return address is at sp + depth */
    LAYOUT_DYNAMIC, /* it is at least that far up: alloca, or an aligned frame */
} LayoutKind;

typedef struct {
    LayoutKind kind;
    int64_t depth;
    int64_t beyond;          /* the frame's bytes above its return address */
    bool is_in_register;     /* the return address is; `depth` then leads to the caller's frame */
    bool sets_frame_pointer; /* the return address is `frame_pointer_depth` above it */
    int64_t frame_pointer_depth;
    bool saves_frame_pointer; /* the caller's, `saved_depth` below the return address */
    int64_t saved_depth;
    bool passes_calls; /* on the way to a return; one of them may never come back */
} FrameLayout;

/* Both give the frame as it is just before the instruction at `address`; for a return address,
 * as it is around the call. `function` may end where it starts, if its length is unknown. */
FrameLayout frame_layout_from_entry(const Module *module, Range function, uint64_t address,
                                    bool is_return_address);
FrameLayout frame_layout_from_return(const Module *module, uint64_t address);

/* In a PLT. LAYOUT_UNKNOWN if the code does not tell. */
FrameLayout frame_layout_in_stub(const Module *module, uint64_t address);
