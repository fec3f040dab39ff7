/* Decodes as much of an instruction as following the stack pointer takes, and finding the
 * address behind a page fault.
 *
 * Debian 12's libraries were measured against it, on the 335,000 instructions of glibc 2.36:
 * - Capstone 4.0.2 misreads or rejects 1,350 of them and is 9 times slower. It adds 3.7 ms and
 *   4.7 MB of memory to every start, and 4.8 MB to the static file.
 * - Zydis 4.0.0 agrees on every length, is 4 times slower, and adds only 0.2 ms and 0.6 MB. But it
 *   has no static archive, which `make static` needs, and knows no other processor. */
#pragma once

#include "symbolize/module.h"

typedef enum {
    OP_OTHER,
    OP_MOVE_SP, /* by `value`: push, pop, add, sub */
    OP_PUSH_BP,
    OP_POP_BP,
    OP_BP_FROM_SP, /* plus `value` */
    OP_SP_FROM_BP, /* plus `value` */
    OP_LEAVE,
    OP_CLOBBER_SP,
    OP_CLOBBER_BP,
    OP_CALL, /* `value` is the distance from the next instruction, here and in jumps */
    OP_CALL_INDIRECT,
    OP_JUMP,
    OP_BRANCH,
    OP_JUMP_INDIRECT,
    OP_RETURN,
    OP_TRAP,
} Operation;

typedef enum {
    ACCESS_NONE,
    ACCESS_UNKNOWN, /* through a segment or a vector of addresses, or perhaps to the stack */
    ACCESS_PLAIN,
    ACCESS_STRING, /* at rsi, rdi or both; it may repeat */
} AccessKind;

enum {
    NO_REGISTER = -1,
    NEXT_INSTRUCTION = -2
};

/* The memory that an instruction uses. Registers are numbered as in machine code. */
typedef struct {
    AccessKind kind;
    int8_t base;
    int8_t index; /* of a string instruction, its second address */
    uint8_t scale;
    int32_t displacement;
} Access;

typedef struct {
    Operation operation;
    unsigned length;
    int64_t value;
} Instruction;

enum {
    MAX_INSTRUCTION_LENGTH = 15
};

/* False if the bytes are not an instruction, or end inside one. `word` is 8, or 4 for 32-bit code,
 * of which only what is valid in 64-bit code too is known, with inc and dec. */
bool instruction_decode(const uint8_t *code, size_t available, int word, Instruction *instruction);
bool instruction_find_access(const uint8_t code[MAX_INSTRUCTION_LENGTH], int word, Access *access,
                             unsigned *length);
bool instruction_at(const Module *module, uint64_t address, Instruction *instruction);
