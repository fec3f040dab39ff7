/* What instructions do to a frame, for the search in frame_layout.c. Only this folder uses it. */
#pragma once

#include "sampler/arch/arch.h"

enum {
    VALUE_UNKNOWN = REGISTER_COUNT,
    VALUE_CONSTANT
};

/* An offset from a register as that was where the search began, or the word at such an address. */
typedef struct {
    uint8_t base; /* a Register, or one of the above */
    bool is_loaded;
    int64_t offset;
} Value;

static const Value unknown_value = {.base = VALUE_UNKNOWN};

static inline Value value_moved(Value from, int64_t by)
{
    return from.is_loaded ? unknown_value
                          : (Value){from.base, .offset = (int64_t)((uint64_t)from.offset + by)};
}

static inline Value value_loaded(Value address)
{
    return (Value){address.base, true, address.offset};
}

static inline bool value_is_from(Value value, Register which)
{
    return value.base == which && !value.is_loaded;
}

static inline bool value_is_first(Value value, Register which)
{
    return value_is_from(value, which) && !value.offset;
}

typedef struct {
    uint64_t address;
    Value registers[REGISTER_COUNT];
    Value saved_fp; /* where the first values of these were stored */
    Value saved_return;
    int64_t least_depth; /* the last known depth, once the stack pointer is unknown */
    unsigned calls;
} FrameState;

typedef enum {
    FLOW_ON,
    FLOW_CALL,
    FLOW_CALL_INDIRECT,
    FLOW_BRANCH,
    FLOW_JUMP,
    FLOW_JUMP_INDIRECT,
    FLOW_RETURN,
    FLOW_TRAP,
} Flow;

typedef struct {
    Flow flow;
    unsigned length;
    uint64_t target;
    bool loses_sp;
    bool is_prologue; /* nothing else has such an instruction */
} Move;

static inline bool move_calls(const Move *move)
{
    return move->flow == FLOW_CALL || move->flow == FLOW_CALL_INDIRECT;
}

static inline bool move_jumps(const Move *move)
{
    return move->flow == FLOW_JUMP || move->flow == FLOW_BRANCH;
}

static inline bool move_falls_through(const Move *move)
{
    return move->flow < FLOW_JUMP;
}

/* Each processor's. Reads the instruction that `code` begins with, which is at `address`, and
 * applies it to the registers and saved values of `state`, unless that is NULL. */
bool move_read(Cursor code, int word_size, uint64_t address, FrameState *state, Move *move);

static inline bool move_at(const Module *module, uint64_t address, Move *move)
{
    return move_read(module_cursor(module, address), module_word_size(module), address, NULL, move);
}

FrameState frame_state_begin(uint64_t address);
bool frame_state_step(FrameState *state, Cursor code, int word_size, Move *move);

/* For a state that began at a function's entry; and for one that has just returned. */
FrameLayout frame_state_layout(const FrameState *state, int word_size);
FrameLayout frame_state_layout_at_return(const FrameState *state, int word_size);
