/* Decodes as much of an A64 instruction as following the stack pointer takes, and finding the
 * address behind a page fault. */
#pragma once

#include "sampler/arch/frame_state.h"

#define SYSTEM_CALL UINT32_C(0xd4000001) /* svc 0 */

enum {
    INSTRUCTION_SIZE = 4,
    ZERO_REGISTER = 31, /* or the stack pointer, as a base and in some additions */
    NO_REGISTER = -1
};

static inline unsigned bits(uint32_t instruction, int lowest, int count)
{
    return instruction >> lowest & ((1U << count) - 1);
}

static inline int64_t signed_bits(uint32_t instruction, int lowest, int count)
{
    int64_t sign = INT64_C(1) << (count - 1);
    return ((int64_t)bits(instruction, lowest, count) ^ sign) - sign;
}

/* 0, which is no instruction, outside the module. */
static inline uint32_t instruction_at(const Module *module, uint64_t address)
{
    return address % INSTRUCTION_SIZE ? 0 : cursor_uint32_at(module_cursor(module, address), 0);
}

/* Its flow, length and target. */
Move instruction_find_move(uint32_t instruction, uint64_t address);

/* A load or a store. Registers are numbered as in machine code. */
typedef struct {
    int base;
    int64_t offset;
    int64_t base_step; /* that it adds to the base */
    int index;
    unsigned index_shift;
    unsigned index_extension;
    int data[2]; /* general registers only */
    unsigned size;
    bool is_load;
} Access;

/* False for any other instruction, and for a load of a literal. */
bool instruction_find_access(uint32_t instruction, Access *access);

/* Whether it only sets a register to the value that it has in `values`. */
bool instruction_changes_nothing(uint32_t instruction, const uint64_t values[REGISTER_COUNT]);
