#include "sampler/arch/frame_state.h"

static const FrameLayout unknown_layout = {.kind = LAYOUT_UNKNOWN};

FrameState frame_state_begin(uint64_t address)
{
    FrameState state = {address, .saved_fp = unknown_value, .saved_return = unknown_value};
    for (int which = 0; which < REGISTER_COUNT; which++)
        state.registers[which].base = which;
    if (CALL_PUSHED_WORDS)
        state.saved_return = state.registers[REGISTER_SP];
    return state;
}

bool frame_state_step(FrameState *state, Cursor code, int word_size, Move *move)
{
    if (!move_read(code, word_size, state->address, state, move))
        return false;
    if (value_is_from(state->registers[REGISTER_SP], REGISTER_SP))
        state->least_depth = -state->registers[REGISTER_SP].offset;
    state->calls += move_calls(move);
    state->address += move->length;
    return true;
}

static bool is_in_frame(const FrameState *state, Value slot)
{
    return value_is_from(slot, REGISTER_SP) && -slot.offset <= state->least_depth;
}

FrameLayout frame_state_layout(const FrameState *state, int word_size)
{
    bool is_fixed = value_is_from(state->registers[REGISTER_SP], REGISTER_SP);
    if (state->least_depth < 0)
        return unknown_layout;
    if (!is_in_frame(state, state->saved_return))
        return is_fixed && value_is_first(state->registers[REGISTER_RETURN], REGISTER_RETURN)
                   ? (FrameLayout){LAYOUT_FIXED, state->least_depth, .is_in_register = true}
                   : unknown_layout;
    int64_t slot = state->saved_return.offset;
    return (FrameLayout){
        .kind = is_fixed ? LAYOUT_FIXED : LAYOUT_DYNAMIC,
        .depth = state->least_depth + slot,
        .beyond = (int64_t)(CALL_PUSHED_WORDS - 1) * word_size - slot,
        .sets_frame_pointer = value_is_from(state->registers[REGISTER_FP], REGISTER_SP),
        .frame_pointer_depth = slot - state->registers[REGISTER_FP].offset,
        .saves_frame_pointer = is_in_frame(state, state->saved_fp),
        .saved_depth = slot - state->saved_fp.offset,
    };
}

FrameLayout frame_state_layout_at_return(const FrameState *state, int word_size)
{
    Value sp = state->registers[REGISTER_SP], fp = state->registers[REGISTER_FP];
    Value slot = state->registers[REGISTER_RETURN];
    bool from_sp = value_is_from(sp, REGISTER_SP);
    if (from_sp && sp.offset >= 0 && value_is_first(slot, REGISTER_RETURN))
        return (FrameLayout){LAYOUT_FIXED, sp.offset, .is_in_register = true,
                             .passes_calls = state->calls > 0};
    if (!(from_sp || value_is_from(sp, REGISTER_FP)) || !slot.is_loaded || slot.base != sp.base ||
        slot.offset < 0 || slot.offset >= sp.offset)
        return unknown_layout;
    return (FrameLayout){
        .kind = from_sp ? LAYOUT_FIXED : LAYOUT_DYNAMIC,
        .depth = from_sp ? slot.offset : 0,
        .beyond = sp.offset - slot.offset - word_size,
        .sets_frame_pointer = !from_sp,
        .frame_pointer_depth = slot.offset,
        .passes_calls = state->calls > 0,
        .saves_frame_pointer = fp.is_loaded && fp.base == sp.base,
        .saved_depth = slot.offset - fp.offset,
    };
}
