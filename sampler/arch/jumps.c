/* Where control enters and leaves a function. */
#include "sampler/arch/frame_state.h"

#include <elf.h>
#include <stddef.h>

uint64_t code_find_entry_point(const Module *module)
{
    /* The field is at the same place in a 32-bit header. */
    Cursor header = module_cursor(module, 0);
    cursor_take(&header, offsetof(Elf64_Ehdr, e_entry));
    return cursor_read(&header, module_word_size(module));
}

/* The target of the next jump out of `part`, from `*at` on; or 0. */
static uint64_t find_next_exit(const Module *module, Range part, uint64_t *at)
{
    Move next;
    while (*at < part.end && move_at(module, *at, &next)) {
        *at += next.length;
        if (move_jumps(&next) && !range_contains(part, next.target))
            return next.target;
    }
    return 0;
}

uint64_t code_find_exit(const Module *module, Range part)
{
    uint64_t at = part.start;
    return find_next_exit(module, part, &at);
}

bool code_is_closed(const Module *module, Range function)
{
    Move next = {0};
    uint64_t at = function.start;
    for (; at < function.end && move_at(module, at, &next); at += next.length) {
        if (next.flow == FLOW_JUMP_INDIRECT)
            return false;
    }
    return at == function.end && !move_falls_through(&next) && !code_find_exit(module, function);
}

bool code_jumps_to(const Module *module, Range function, uint64_t target)
{
    uint64_t at = function.start;
    for (uint64_t exit; (exit = find_next_exit(module, function, &at));) {
        if (exit == target)
            return true;
    }
    return false;
}
