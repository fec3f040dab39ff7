/* The constants of x86-64, and of 32-bit x86 programs on it. Include arch.h, and not this. */
#pragma once

/* In the order of DWARF's numbers. Only this folder uses the X86_ names. */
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
    REGISTER_COUNT,

    REGISTER_PC = X86_PC,
    REGISTER_SP = X86_SP,
    REGISTER_FP = X86_BP,
    REGISTER_RETURN = X86_PC,         /* where unwind rules put the return address */
    REGISTER_GO_SAVED_SP = X86_R12,   /* where Go keeps a goroutine's while it calls the vdso */
    REGISTER_JAVA_BYTECODE = X86_R13, /* HotSpot's interpreter: its position, or a return address */
    REGISTER_JAVA_RETURN = X86_AX,    /* the return address, while it builds a frame */
} Register;

enum {
    RED_ZONE = 128,                /* bytes below the stack pointer that a function may use */
    CALL_PUSHED_WORDS = 1,         /* on the stack at a function's first instruction */
    SIGNAL_CONTEXT_WORDS = 24,     /* of a ucontext_t, up to its last general register */
    PERF_REGISTER_MASK = 0xff03ff, /* ax to ip, the flags, and r8 to r15, in <asm/perf_regs.h> */
    PERF_REGISTER_COUNT = REGISTER_COUNT + 1,
    JAVA_BYTECODE_SLOT = 8,     /* words below an interpreted frame's pointer */
    JAVA_CALL_WRAPPER_SLOT = 6, /* and below that of the stub through which C calls Java */
    GENERATED_CALL_SIZE = 13,   /* with the loading of its target */
    GO_INJECTED_BYTES = 0,      /* under a frame that Go has preempted, beside a return address */
    GLIBC_THREAD_ALIGNMENT = 64,
    CODE_SEGMENT_32 = 0x23,
    CODE_SEGMENT_64 = 0x33
};

#define NUMBERING_64 NUMBERING_X86_64
#define NUMBERING_32 NUMBERING_X86_32

/* At a stop, the kernel says which call the thread is leaving, and has yet to act on its result. */
#define TRAP_KNOWS_CALL true

/* Compilers write unwind rules that are right at every instruction, and libunwind follows them. */
#define RULES_HOLD_EVERYWHERE true

/* Registers.may_be_in_fault is set for every fault. */
#define REGISTERS_SHOW_FAULTS true

static const ThreadLayout glibc_thread = {0x10, 0, 0x2d0, 8};
static const ThreadLayout glibc_32_bit_thread = {0x8, 0, 0x68, 4};
static const ThreadLayout musl_thread = {0, 0, 0x30, 8};

/* A word as an address of code: without the signature that a return address may have. */
static inline uint64_t address_strip(uint64_t word)
{
    return word;
}
