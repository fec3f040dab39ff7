#include "sampler/capture/stack_copy.h"

#include "sampler/linux/guard.h"
#include "sampler/linux/maps.h"
#include "sampler/linux/memory.h"

#include <errno.h>

enum {
    MAX_VDSO_DEPTH = 4
};

/* The main stack's mapping grows downward after we have read it. */
static const Range *find_stack(const Mappings *mappings, uint64_t sp)
{
    const Range *stack = mappings_find_stack(mappings, sp);
    if (stack || !mappings->stacks->len)
        return stack;
    const Range *highest = &g_array_index(mappings->stacks, Range, mappings->stacks->len - 1);
    return sp < highest->start && highest->end - sp <= STACK_COPY_LIMIT ? highest : NULL;
}

/* A stack may have no guard that `maps` shows: glibc 2.42 uses MADV_GUARD_INSTALL, and a program
 * can bring its own memory. Either way, glibc puts its record of the thread just above. That of
 * a 32-bit thread is not told to us, so its first copy goes on to the next guard. */
static uint64_t find_descriptor(const Snapshot *snapshot, uint64_t sp)
{
    Task task = snapshot->task;
    if (!snapshot->hints->descriptor && task.tid != task.pid && !snapshot->mappings->has_go)
        snapshot->hints->descriptor =
            snapshot->is_32_bit ? sp + STACK_COPY_LIMIT : memory_find_robust_list(task);
    return snapshot->hints->descriptor;
}

/* 0 if it is unknown. */
static uint64_t find_stack_end(const Snapshot *snapshot, uint64_t sp)
{
    const Range *stack = find_stack(snapshot->mappings, sp);
    uint64_t end = stack ? stack->end : 0;
    if (end - sp <= STACK_COPY_FIRST_SIZE)
        return end;
    uint64_t descriptor = find_descriptor(snapshot, sp);
    return descriptor - sp <= MIN(end - sp, STACK_COPY_LIMIT) ? descriptor : end;
}

static StackCopy copy_from(const Snapshot *snapshot, uint64_t sp)
{
    uint64_t stack_end = find_stack_end(snapshot, sp);
    uint64_t top = snapshot->hints->top;
    uint64_t end = sp + MAX(snapshot->hints->size, STACK_COPY_FIRST_SIZE);
    if (top > sp && top <= stack_end)
        end = top;
    else if (stack_end && stack_end - sp <= STACK_COPY_LIMIT)
        end = MAX(stack_end, sp + snapshot->hints->size);
    end = sp + MIN(end - sp, STACK_COPY_LIMIT);

    StackCopy copy = {.start = sp - RED_ZONE, .bytes = g_malloc(end - sp + RED_ZONE)};
    copy.size = memory_read(snapshot->task, copy.start, copy.bytes, end - copy.start);
    if (!copy.size && errno == EFAULT) {
        copy.start = sp;
        copy.size = memory_read(snapshot->task, copy.start, copy.bytes, end - copy.start);
    }
    copy.is_whole = copy.start + copy.size < end;
    /* A guard lay between. Unless the end was a guess, this is a coroutine's stack, and each try
     * would copy its neighbours. */
    if (copy.size && copy.is_whole && end == snapshot->hints->descriptor)
        snapshot->hints->descriptor = snapshot->is_32_bit ? copy.start + copy.size : UINT64_MAX;
    return copy;
}

/* Where a signal handler on an alternate stack interrupted the thread, or 0. The thread may be
 * stopped meanwhile, so no more is searched than such a stack is likely to hold. */
static uint64_t find_interrupted_stack(const Snapshot *snapshot, uint64_t sp)
{
    const StackCopy *copy = &snapshot->copies[0];
    size_t word = snapshot_word_size(snapshot);
    size_t end = MIN(copy->size, STACK_COPY_FIRST_SIZE);
    uint64_t found = 0;
    if (sp % word)
        return 0;
    for (size_t at = sp - copy->start; !found && at + SIGNAL_CONTEXT_WORDS * word <= end;
         at += word)
        found = signal_context_find_other_stack(copy->bytes + at, snapshot->is_32_bit, sp);
    return found;
}

/* Go calls the vdso on the thread's own stack, and its frame pointers lead back to the
 * goroutine's. */
static uint64_t find_goroutine_stack(const Snapshot *snapshot)
{
    uint64_t bp = snapshot->registers.values[REGISTER_FP];
    if (!snapshot->mappings->has_go || !registers_know(&snapshot->registers, REGISTER_FP))
        return 0;
    for (int depth = 0; depth < MAX_VDSO_DEPTH; depth++) {
        if (!snapshot_read_word(snapshot, bp, &bp))
            return bp;
    }
    return 0;
}

void stack_copy_take(Snapshot *snapshot, const Registers *registers)
{
    snapshot_drop_stack(snapshot, STACK_UNREADABLE);
    snapshot->registers = *registers;
    uint64_t sp = registers->values[REGISTER_SP];
    if (!snapshot->mappings || !registers->values[REGISTER_PC])
        return;
    /* While the thread holds still, so does the code on its stack. By the time of the check that
     * follows the pause, a library may have gone and come back. */
    if (mappings_may_swap(snapshot->mappings) &&
        mappings_were_replaced(snapshot->mappings, snapshot->task)) {
        snapshot->absence = STACK_MOVED;
        return;
    }
    unsigned refusals = guard_count_refusals();
    snapshot->absence = STACK_COMPLETE;
    snapshot->copies[0] = copy_from(snapshot, sp);
    if (guard_count_refusals() != refusals)
        return;
    uint64_t other = find_interrupted_stack(snapshot, sp);
    if (!other)
        other = find_goroutine_stack(snapshot);
    if (!other)
        other = snapshot->hints->other_stack;
    if (other)
        snapshot->copies[1] = copy_from(snapshot, other);
}
