/* The constants of arm64, which x86_64/processor.h explains. Include arch.h, and not this. */
#pragma once

/* In the order of DWARF, perf and ptrace alike. Only this folder uses the ARM_ names. */
typedef enum {
    ARM_X0,
    ARM_X1,
    ARM_X2,
    ARM_NUMBER = 8, /* of a system call */
    ARM_X19 = 19,
    ARM_X20,
    ARM_X22 = 22,
    ARM_FP = 29,
    ARM_LINK,
    ARM_SP,
    ARM_PC,
    REGISTER_COUNT,

    REGISTER_PC = ARM_PC,
    REGISTER_SP = ARM_SP,
    REGISTER_FP = ARM_FP,
    REGISTER_RETURN = ARM_LINK,
    REGISTER_GO_SAVED_SP = ARM_X20,
    REGISTER_JAVA_BYTECODE = ARM_X22,
    REGISTER_JAVA_RETURN = ARM_LINK,
} Register;

enum {
    RED_ZONE = 16, /* the ABI has none, but Go saves its frame pointer there */
    CALL_PUSHED_WORDS = 0,
    SIGNAL_CONTEXT_WORDS = 75, /* a siginfo_t, and a ucontext_t up to its first extension */
    PERF_REGISTER_COUNT = REGISTER_COUNT,
    JAVA_BYTECODE_SLOT = 9,
    JAVA_CALL_WRAPPER_SLOT = 8,
    GENERATED_CALL_SIZE = 24,
    GO_INJECTED_BYTES = 16, /* the first word has the link register */
    GLIBC_THREAD_ALIGNMENT = 16,
};

#define PERF_REGISTER_MASK ((UINT64_C(1) << PERF_REGISTER_COUNT) - 1)

#define NUMBERING_64 NUMBERING_GENERIC
#define NUMBERING_32 NUMBERING_COUNT /* such programs are not supported */

#define TRAP_KNOWS_CALL false
#define REGISTERS_SHOW_FAULTS false

/* Up to version 14, clang's are right only at calls. libunwind 1.6 also misreads those of signed
 * code, loses its way after a leaf, and ends a failed walk as if it were whole. */
#define RULES_HOLD_EVERYWHERE false

/* Here glibc's has no pointer to its start, but one to its first block of thread-specific data. */
static const ThreadLayout glibc_thread = {0x310, 0x110, 0xd0, 8};
static const ThreadLayout glibc_32_bit_thread = {0x188, 0x88, 0x68, 4};
static const ThreadLayout musl_thread = {0, 0, 0x20, 8};

/* Which bits a signature takes is the kernel's choice, and so the same for us. A processor without
 * pointer authentication skips the instruction. */
static inline uint64_t address_strip(uint64_t word)
{
    register uint64_t link __asm__("x30") = word;
    __asm__("hint 7" : "+r"(link)); /* xpaclri */
    return link;
}
