/* Decodes as much of an instruction as following the stack pointer takes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
