#include "sampler/arch/aarch64/decode.h"

static Flow find_register_flow(uint32_t instruction)
{
    enum {
        JUMP,
        CALL,
        RETURN
    };
    unsigned kind = bits(instruction, 21, 3), through = bits(instruction, 5, 5);
    if (kind == CALL)
        return FLOW_CALL_INDIRECT;
    /* One that checks a signature names no register. */
    return through == ARM_LINK || (kind == RETURN && through == ZERO_REGISTER) ? FLOW_RETURN
                                                                               : FLOW_JUMP_INDIRECT;
}

Move instruction_find_move(uint32_t instruction, uint64_t address)
{
    Flow flow = FLOW_BRANCH;
    int64_t distance = 0;
    if ((instruction & 0x7c000000) == 0x14000000) { /* b, bl */
        flow = instruction >> 31 ? FLOW_CALL : FLOW_JUMP;
        distance = signed_bits(instruction, 0, 26);
    } else if (instruction >> 24 == 0x54 || (instruction & 0x7e000000) == 0x34000000) {
        distance = signed_bits(instruction, 5, 19); /* b.cond, cbz, cbnz */
    } else if ((instruction & 0x7e000000) == 0x36000000) {
        distance = signed_bits(instruction, 5, 14); /* tbz, tbnz */
    } else if ((instruction & 0xfe1f0000) == 0xd61f0000) {
        flow = find_register_flow(instruction);
    } else {
        bool is_trap = instruction >> 16 == 0 || (instruction & 0xffe0001f) == 0xd4200000;
        flow = is_trap ? FLOW_TRAP : FLOW_ON; /* udf, brk */
    }
    return (Move){flow, INSTRUCTION_SIZE, .target = address + distance * INSTRUCTION_SIZE};
}

enum {
    MODE_POST_INDEX = 1,
    MODE_REGISTER = 2,
    MODE_PRE_INDEX = 3
};

static void set_offset(Access *access, unsigned mode, int64_t offset)
{
    access->offset = mode == MODE_POST_INDEX ? 0 : offset;
    access->base_step = mode == MODE_POST_INDEX || mode == MODE_PRE_INDEX ? offset : 0;
}

static void read_pair(uint32_t instruction, bool is_vector, Access *access)
{
    unsigned width = instruction >> 30;
    access->size = 4U << (is_vector ? width : width / 2);
    access->data[1] = is_vector ? NO_REGISTER : (int)bits(instruction, 10, 5);
    set_offset(access, bits(instruction, 23, 2), signed_bits(instruction, 15, 7) * access->size);
}

static void read_single(uint32_t instruction, bool is_vector, Access *access)
{
    unsigned scale = is_vector && bits(instruction, 23, 1) ? 4 : instruction >> 30;
    unsigned mode = bits(instruction, 10, 2);
    access->size = 1U << scale;
    access->is_load |= !is_vector && bits(instruction, 23, 1);
    if (bits(instruction, 24, 1)) {
        access->offset = (int64_t)bits(instruction, 10, 12) << scale;
    } else if (!bits(instruction, 21, 1)) {
        set_offset(access, mode, signed_bits(instruction, 12, 9));
    } else if (mode == MODE_REGISTER) {
        access->index = (int)bits(instruction, 16, 5);
        access->index_shift = bits(instruction, 12, 1) * scale;
        access->index_extension = bits(instruction, 13, 3);
    } else { /* an atomic one, which gives the old value */
        access->is_load = true;
    }
}

bool instruction_find_access(uint32_t instruction, Access *access)
{
    bool is_vector = bits(instruction, 26, 1);
    if ((instruction & 0x0a000000) != 0x08000000 || (instruction & 0x3b000000) == 0x18000000)
        return false;
    *access =
        (Access){.base = (int)bits(instruction, 5, 5),
                 .index = NO_REGISTER,
                 .data = {is_vector ? NO_REGISTER : (int)bits(instruction, 0, 5), NO_REGISTER},
                 .is_load = bits(instruction, 22, 1)};
    /* The rest are exclusive, ordered or of structures, and use the base as it is. */
    if (bits(instruction, 28, 2) == 2)
        read_pair(instruction, is_vector, access);
    else if (bits(instruction, 28, 2) == 3)
        read_single(instruction, is_vector, access);
    return true;
}

bool instruction_changes_nothing(uint32_t instruction, const uint64_t values[REGISTER_COUNT])
{
    unsigned to = bits(instruction, 0, 5), from = bits(instruction, 16, 5);
    if (to == ZERO_REGISTER)
        return false;
    if ((instruction & 0x7fe00000) == 0x52800000) /* mov, of a constant */
        return values[to] == bits(instruction, 5, 16);
    return (instruction & 0xffe0ffe0) == 0xaa0003e0 && from != ZERO_REGISTER &&
           values[to] == values[from];
}
