#include "sampler/arch/frame_state.h"
#include "sampler/arch/x86_64/decode.h"

static void pop(FrameState *state, Register into, int word_size)
{
    Value *sp = &state->registers[X86_SP];
    state->registers[into] = value_loaded(*sp);
    *sp = value_moved(*sp, word_size);
}

static void execute(FrameState *state, const Instruction *instruction, int word_size)
{
    Value *sp = &state->registers[X86_SP], *bp = &state->registers[X86_BP];
    Operation operation = instruction->operation;
    if (operation == OP_LEAVE || operation == OP_SP_FROM_BP)
        *sp = value_moved(*bp, instruction->value);
    if (operation == OP_LEAVE || operation == OP_POP_BP) {
        pop(state, X86_BP, word_size);
    } else if (operation == OP_RETURN) {
        pop(state, X86_PC, word_size);
    } else if (operation == OP_MOVE_SP || operation == OP_PUSH_BP) {
        *sp = value_moved(*sp, instruction->value);
        if (operation == OP_PUSH_BP && value_is_first(*bp, X86_BP) &&
            state->saved_fp.base == VALUE_UNKNOWN)
            state->saved_fp = *sp;
    } else if (operation == OP_BP_FROM_SP) {
        *bp = value_moved(*sp, instruction->value);
    } else if (operation == OP_CLOBBER_SP) {
        sp->base = VALUE_UNKNOWN;
    } else if (operation == OP_CLOBBER_BP) {
        *bp = unknown_value;
    }
}

bool move_read(Cursor code, int word_size, uint64_t address, FrameState *state, Move *move)
{
    static const Flow flows[] = {
        [OP_CALL] = FLOW_CALL,     [OP_CALL_INDIRECT] = FLOW_CALL_INDIRECT,
        [OP_JUMP] = FLOW_JUMP,     [OP_JUMP_INDIRECT] = FLOW_JUMP_INDIRECT,
        [OP_BRANCH] = FLOW_BRANCH, [OP_RETURN] = FLOW_RETURN,
        [OP_TRAP] = FLOW_TRAP,
    };
    Instruction next;
    if (!code.data || !instruction_decode(code.data, code.left, word_size, &next))
        return false;
    *move = (Move){flows[next.operation], next.length, address + next.length + next.value,
                   .loses_sp = next.operation == OP_CLOBBER_SP,
                   .is_prologue = next.operation == OP_PUSH_BP};
    if (state)
        execute(state, &next, word_size);
    return true;
}
