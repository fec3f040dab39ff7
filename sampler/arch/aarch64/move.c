#include "sampler/arch/aarch64/decode.h"

static Value constant(uint64_t number)
{
    return (Value){VALUE_CONSTANT, .offset = (int64_t)number};
}

static bool is_constant(Value value)
{
    return value.base == VALUE_CONSTANT && !value.is_loaded;
}

static bool are_same(Value one, Value other)
{
    return one.base != VALUE_UNKNOWN && one.base == other.base && one.offset == other.offset;
}

/* Where the frame has the caller's value of that register; NULL for one that is not followed. */
static Value *slot_of(FrameState *state, int which)
{
    return which == ARM_FP ? &state->saved_fp : which == ARM_LINK ? &state->saved_return : NULL;
}

static void transfer(FrameState *state, const Access *access, int which, Value address)
{
    if (which == NO_REGISTER || which == ZERO_REGISTER)
        return;
    Value *value = &state->registers[which];
    Value *slot = access->size == sizeof(uint64_t) ? slot_of(state, which) : NULL;
    if (!access->is_load) {
        if (slot && slot->base == VALUE_UNKNOWN && value_is_first(*value, which) &&
            value_is_from(address, ARM_SP))
            *slot = address;
    } else if (slot) {
        *value = are_same(*slot, address) ? (Value){.base = which} : value_loaded(address);
    } else {
        *value = unknown_value;
    }
}

static void execute_access(FrameState *state, const Access *access)
{
    Value base = state->registers[access->base];
    Value address =
        access->index == NO_REGISTER ? value_moved(base, access->offset) : unknown_value;
    transfer(state, access, access->data[0], address);
    transfer(state, access, access->data[1], value_moved(address, access->size));
    if (access->base_step)
        state->registers[access->base] = value_moved(base, access->base_step);
}

/* A large frame's size comes in a register. */
static Value add(const FrameState *state, uint32_t instruction, bool is_immediate)
{
    Value operand = is_immediate ? constant(bits(instruction, 10, 12))
                                 : state->registers[bits(instruction, 16, 5)];
    uint64_t amount = (uint64_t)operand.offset
                      << (is_immediate ? bits(instruction, 22, 1) * 12 : bits(instruction, 10, 3));
    if (!is_constant(operand) || !bits(instruction, 31, 1))
        return unknown_value;
    return value_moved(state->registers[bits(instruction, 5, 5)],
                       (int64_t)(bits(instruction, 30, 1) ? -amount : amount));
}

static Value move_wide(Value before, uint32_t instruction)
{
    enum {
        ZEROES = 2,
        KEEPS = 3
    };
    unsigned shift = bits(instruction, 21, 2) * 16, kind = bits(instruction, 29, 2);
    uint64_t part = (uint64_t)bits(instruction, 5, 16) << shift;
    if (kind == KEEPS && is_constant(before))
        return constant((before.offset & ~(UINT64_C(0xffff) << shift)) | part);
    return kind == ZEROES ? constant(part) : unknown_value;
}

static void execute_arithmetic(FrameState *state, uint32_t instruction, uint64_t address)
{
    unsigned to = bits(instruction, 0, 5), from = bits(instruction, 16, 5);
    bool adds_immediate = (instruction & 0x1f800000) == 0x11000000;
    bool may_set_sp = false;
    Value value = unknown_value;
    if (adds_immediate || (instruction & 0x1fe00000) == 0x0b200000) {
        may_set_sp = !bits(instruction, 29, 1);
        value = add(state, instruction, adds_immediate);
    } else if ((instruction & 0x1f800000) == 0x12000000) { /* and, orr, eor; ands */
        may_set_sp = bits(instruction, 29, 2) != 3;
    } else if ((instruction & 0xffa0f800) == 0x04205000) { /* addvl, addpl */
        may_set_sp = true;
    } else if ((instruction & 0x1f800000) == 0x12800000) {
        value = move_wide(state->registers[to], instruction);
    } else if ((instruction & 0x9f000000) == 0x90000000) { /* adrp */
        uint64_t pages = signed_bits(instruction, 5, 19) * 4 + bits(instruction, 29, 2);
        value = constant((address >> 12 << 12) + (pages << 12));
    } else if ((instruction & 0xffe0ffe0) == 0xaa0003e0 && from != ZERO_REGISTER) { /* mov */
        value = state->registers[from];
    } else if ((instruction & 0x1c000000) != 0x10000000 &&
               (instruction & 0x0e000000) != 0x0a000000) {
        return; /* floating point, vectors, and the system's */
    }
    if (to != ZERO_REGISTER || may_set_sp)
        state->registers[to] = value;
}

/* Only one path to each instruction is followed, so a constant must not outlast a fork. */
static void leave_block(FrameState *state, bool calls)
{
    for (int which = 0; which <= ARM_LINK; which++) {
        if (is_constant(state->registers[which]) ||
            (calls && !register_survives_calls(which, false)))
            state->registers[which] = unknown_value;
    }
}

bool move_read(Cursor code, int word_size, uint64_t address, FrameState *state, Move *move)
{
    uint32_t instruction = cursor_read(&code, INSTRUCTION_SIZE);
    Access access;
    if (code.failed || address % INSTRUCTION_SIZE || word_size != sizeof(uint64_t))
        return false;
    *move = instruction_find_move(instruction, address);
    if (!state)
        return true;
    bool knew_sp = state->registers[ARM_SP].base != VALUE_UNKNOWN;
    if (move->flow != FLOW_ON) {
        leave_block(state, move_calls(move));
    } else if (instruction_find_access(instruction, &access)) {
        execute_access(state, &access);
        move->is_prologue = !access.is_load && access.base == ARM_SP && access.data[0] == ARM_FP &&
                            access.data[1] == ARM_LINK;
    } else {
        execute_arithmetic(state, instruction, address);
    }
    move->loses_sp = knew_sp && state->registers[ARM_SP].base == VALUE_UNKNOWN;
    return true;
}
