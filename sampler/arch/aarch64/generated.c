/* Follows the stack pointer through the few instructions by which a JIT's code builds a frame. */
#include "sampler/arch/aarch64/decode.h"

enum {
    WORD = 8,
    MAX_EPILOGUE = 8 /* instructions: it also polls for a safepoint */
};

static const GeneratedFrame unknown = {.depth = -1};

static bool step(FrameState *state, Cursor code, Move *move)
{
    return frame_state_step(state, cursor_after(code, state->address), WORD, move);
}

static GeneratedFrame describe(FrameLayout layout)
{
    if (layout.kind != LAYOUT_FIXED || layout.beyond)
        return unknown;
    return (GeneratedFrame){layout.depth, layout.saves_frame_pointer, layout.is_in_register};
}

GeneratedFrame generated_follow_prologue(const uint8_t code[GENERATED_CODE_SIZE], size_t done)
{
    FrameState state = frame_state_begin(0);
    while (state.address < done) {
        if (!step(&state, (Cursor){code, .left = GENERATED_CODE_SIZE}, &(Move){0}))
            return unknown;
    }
    return describe(frame_state_layout(&state, WORD));
}

GeneratedFrame generated_follow_epilogue(const uint8_t code[GENERATED_CODE_SIZE])
{
    FrameState state = frame_state_begin(0);
    Move move;
    while (step(&state, (Cursor){code, .left = (size_t)MAX_EPILOGUE * INSTRUCTION_SIZE}, &move)) {
        if (move.flow == FLOW_RETURN)
            return describe(frame_state_layout_at_return(&state, WORD));
        if (move.flow != FLOW_ON && move.flow != FLOW_BRANCH)
            break;
    }
    return unknown;
}

int64_t generated_find_pop(const uint8_t code[GENERATED_CODE_SIZE])
{
    FrameState state = frame_state_begin(0);
    step(&state, (Cursor){code, .left = INSTRUCTION_SIZE}, &(Move){0});
    return -state.least_depth;
}

uint64_t generated_find_callee(const uint8_t code[GENERATED_CALL_SIZE], uint64_t pc)
{
    Cursor left = {code, .left = GENERATED_CALL_SIZE};
    FrameState state = frame_state_begin(pc - GENERATED_CALL_SIZE);
    while (left.left > INSTRUCTION_SIZE)
        frame_state_step(&state, cursor_split(&left, INSTRUCTION_SIZE), WORD, &(Move){0});
    uint32_t call = cursor_uint32_at(left, 0);
    Move move = instruction_find_move(call, pc - INSTRUCTION_SIZE);
    Value target = state.registers[bits(call, 5, 5)];
    if (move.flow == FLOW_CALL)
        return move.target;
    return move.flow == FLOW_CALL_INDIRECT && target.base == VALUE_CONSTANT && !target.is_loaded
               ? (uint64_t)target.offset
               : 0;
}
