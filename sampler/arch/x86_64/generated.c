/* Follows the stack pointer through the few instructions by which a JIT's code builds a frame. */
#include "sampler/arch/arch.h"
#include "sampler/arch/x86_64/decode.h"

#include <string.h>

enum {
    WORD = 8,
    MAX_EPILOGUE = 8 /* instructions: it also polls for a safepoint */
};

static const GeneratedFrame unknown = {.depth = -1};

GeneratedFrame generated_follow_prologue(const uint8_t code[GENERATED_CODE_SIZE], size_t done)
{
    GeneratedFrame frame = {0};
    Instruction next;
    size_t at = 0;
    for (; at < done; at += next.length) {
        if (at >= GENERATED_CODE_SIZE ||
            !instruction_decode(code + at, GENERATED_CODE_SIZE - at, WORD, &next))
            return unknown;
        if (next.operation == OP_PUSH_BP || next.operation == OP_MOVE_SP)
            frame.depth -= next.value;
        frame.has_saved_fp |= next.operation == OP_PUSH_BP || next.operation == OP_BP_FROM_SP;
    }
    return at == done ? frame : unknown;
}

GeneratedFrame generated_follow_epilogue(const uint8_t code[GENERATED_CODE_SIZE])
{
    GeneratedFrame frame = {0};
    Instruction next;
    for (size_t at = 0, count = 0;
         count < MAX_EPILOGUE && at < GENERATED_CODE_SIZE &&
         instruction_decode(code + at, GENERATED_CODE_SIZE - at, WORD, &next);
         at += next.length, count++) {
        if (next.operation == OP_RETURN)
            return frame;
        if (next.operation == OP_POP_BP || next.operation == OP_MOVE_SP)
            frame.depth += next.value;
        else if (next.operation != OP_OTHER && next.operation != OP_BRANCH)
            break;
        frame.has_saved_fp |= next.operation == OP_POP_BP;
    }
    return unknown;
}

/* Its JIT pushes nothing for a call. */
int64_t generated_find_pop(const uint8_t code[GENERATED_CODE_SIZE])
{
    (void)code;
    return 0;
}

uint64_t generated_find_callee(const uint8_t code[GENERATED_CALL_SIZE], uint64_t pc)
{
    static const struct {
        const char *load, *call;
    } far_calls[] = {{"\x49\xba", "\x41\xff\xd2"}, {"\x48\xb8", "\xff\xd0"}}; /* r10, rax */
    const uint8_t *end = code + GENERATED_CALL_SIZE;
    uint64_t callee;
    int32_t distance;
    for (size_t i = 0; i < G_N_ELEMENTS(far_calls); i++) {
        const uint8_t *call = end - strlen(far_calls[i].call), *load = call - sizeof callee - 2;
        memcpy(&callee, load + 2, sizeof callee);
        if (memcmp(call, far_calls[i].call, end - call) == 0 &&
            memcmp(load, far_calls[i].load, 2) == 0)
            return callee;
    }
    memcpy(&distance, end - sizeof distance, sizeof distance);
    return *(end - sizeof distance - 1) == 0xe8 ? pc + distance : 0;
}
