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
    JAVA_BYTECODE_SLOT = 8, /* words below an interpreted frame's pointer */
    CODE_SEGMENT_32 = 0x23,
    CODE_SEGMENT_64 = 0x33
};
