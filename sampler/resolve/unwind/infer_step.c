#include "sampler/resolve/unwind/infer_step.h"

enum {
    MAX_SEARCHED_BYTES = 1 << 20,
    MAX_CALLEES_TRIED = 8,
    MAX_STUB_PUSHES = 2,
    LIBC_FRAMES = 4,
    MAX_OUTERMOST_FRAME = 256, /* bytes; libc's first functions keep little */
};

struct CodeReading {
    Range function; /* for a cold part, the function that it belongs to; empty if unknown */
    FrameLayout from_entry;
    FrameLayout from_return;
    bool is_closed;    /* for a call's target: it passes control on to no other function */
    unsigned searches; /* for its entry, among the calls on a stack; they are costly */
};

/* A cold part has an unwind entry of its own, but runs on the frame that its function made. */
static Range find_whole_function(AddressCache *cache, const Module *module, Range part)
{
    const UnwindRule *first = &address_cache_get(cache, module, part.start, false)->rule;
    if (!part.end || first->outcome != STEP_DONE ||
        (first->base == REGISTER_SP &&
         first->offset == (int64_t)CALL_PUSHED_WORDS * module_word_size(module)))
        return part;
    return address_cache_get(cache, module, code_find_exit(module, part), false)->extent;
}

static CodeReading *read_code(AddressCache *cache, AddressFacts *facts)
{
    if (facts->reading)
        return facts->reading;
    CodeReading *reading = facts->reading = g_new0(CodeReading, 1);
    reading->function = find_whole_function(cache, facts->module, facts->extent);
    if (facts->is_bare_stub)
        reading->from_entry = frame_layout_in_stub(facts->module, facts->pc);
    if (reading->function.end && !reading->from_entry.kind)
        reading->from_entry = frame_layout_from_entry(facts->module, reading->function, facts->pc,
                                                      facts->is_return_address);
    reading->from_return = frame_layout_from_return(facts->module, facts->pc);
    reading->is_closed = !facts->is_return_address && code_is_closed(facts->module, facts->extent);
    return reading;
}

/* NULL unless the call before `caller` is a direct one. */
static AddressFacts *called_by(AddressCache *cache, const AddressFacts *caller)
{
    return caller->preceded == PRECEDED_BY_CALL
               ? address_cache_get(cache, caller->module, caller->callee, false)
               : NULL;
}

bool infer_may_call(AddressCache *cache, const AddressFacts *caller, const AddressFacts *facts)
{
    AddressFacts *called = called_by(cache, caller);
    if (!called ||
        (called->module == facts->module && range_contains(called->extent, facts->address)))
        return true;
    return !read_code(cache, called)->is_closed;
}

static uint64_t word_size(const Step *step)
{
    return snapshot_word_size(step->snapshot);
}

/* 0 outside the copy. */
static uint64_t address_at(const Step *step, uint64_t slot)
{
    uint64_t word;
    return snapshot_read_word(step->snapshot, slot, &word) ? address_strip(word) : 0;
}

AddressFacts *infer_return_facts(AddressCache *cache, const Step *step, uint64_t word)
{
    uint64_t callee;
    const CodeRegion *region = mappings_find_code(step->snapshot->mappings, word);
    if (!region || !region->module)
        return NULL;
    const Module *module = region->module;
    uint64_t pc = word - region->bias;
    if (code_before(module, pc, &callee) || code_is_signal_return(module, pc) ||
        code_is_context_end(module, pc))
        return address_cache_get(cache, module, pc, true);
    /* A goroutine returns to a function that never called it. */
    AddressFacts *facts =
        module_has_go_note(module) ? address_cache_get(cache, module, pc, true) : NULL;
    return facts && facts->role == ROLE_OUTERMOST ? facts : NULL;
}

static AddressFacts *return_facts(AddressCache *cache, const Step *step, uint64_t slot)
{
    return infer_return_facts(cache, step, address_at(step, slot));
}

bool infer_is_generated(const Step *step, uint64_t address)
{
    const CodeRegion *region = mappings_find_code(step->snapshot->mappings, address);
    return region && !region->path;
}

static void keep_frame_pointer(Step *step)
{
    if (registers_know(&step->registers, REGISTER_FP))
        registers_set(&step->caller, REGISTER_FP, step->registers.values[REGISTER_FP]);
}

static void return_through(Step *step, uint64_t slot, const FrameLayout *layout)
{
    step->caller = (Registers){0};
    step_return_through(step, slot);
    registers_set(&step->caller, REGISTER_SP, slot + word_size(step) + layout->beyond);
    if (layout->saves_frame_pointer)
        step_restore(step, REGISTER_FP, slot - layout->saved_depth);
    else
        keep_frame_pointer(step);
}

static bool may_return_to(AddressCache *cache, const AddressFacts *facts, const Step *step,
                          uint64_t address)
{
    AddressFacts *caller = infer_return_facts(cache, step, address);
    return caller ? infer_may_call(cache, caller, facts) : infer_is_generated(step, address);
}

/* Where the link register is unknown, the caller is left without a program counter. */
static bool try_link(AddressCache *cache, const AddressFacts *facts, Step *step, int64_t depth)
{
    const uint64_t *values = step->registers.values;
    step->caller = (Registers){0};
    registers_set(&step->caller, REGISTER_SP, values[REGISTER_SP] + depth);
    keep_frame_pointer(step);
    if (!registers_know(&step->registers, REGISTER_RETURN))
        return !facts->preceded || !facts->is_return_address;
    step_return_to(step, values[REGISTER_RETURN]);
    return facts->is_bare_stub ||
           may_return_to(cache, facts, step, step->caller.values[REGISTER_PC]);
}

static bool try_layout(AddressCache *cache, const AddressFacts *facts, Step *step,
                       const FrameLayout *layout)
{
    const uint64_t *values = step->registers.values;
    uint64_t slot = values[REGISTER_SP] + layout->depth;
    if (layout->is_in_register)
        return try_link(cache, facts, step, layout->depth);
    if (layout->kind == LAYOUT_DYNAMIC && layout->sets_frame_pointer &&
        registers_know(&step->registers, REGISTER_FP))
        slot = values[REGISTER_FP] + layout->frame_pointer_depth;
    else if (layout->kind != LAYOUT_FIXED)
        return false;
    if (!may_return_to(cache, facts, step, address_at(step, slot)))
        return false;
    return_through(step, slot, layout);
    return true;
}

static uint64_t search_end(const Step *step, uint64_t from)
{
    for (int i = 0; i < SNAPSHOT_COPIES; i++) {
        const StackCopy *copy = &step->snapshot->copies[i];
        if (from - copy->start < copy->size)
            return MIN(copy->start + copy->size, from + MAX_SEARCHED_BYTES);
    }
    return from;
}

static bool calls_function(AddressCache *cache, const AddressFacts *caller, AddressFacts *facts)
{
    const AddressFacts *called = called_by(cache, caller);
    if (!called)
        return false;
    if (called->module == facts->module && called->pc == read_code(cache, facts)->function.start)
        return true;
    return called->name && facts->name && g_str_has_prefix(called->name, facts->name) &&
           g_str_equal(called->name + strlen(facts->name), "@plt");
}

/* A frame of unknown size: its return address must be the one call of this function on the
 * stack. For a thread's function or main, which libc calls through a pointer, it must be the
 * first return address of all, and libc's first function's. */
static bool find_only_call(AddressCache *cache, AddressFacts *facts, Step *step)
{
    uint64_t from = step->registers.values[REGISTER_SP] + facts->reading->from_entry.depth;
    uint64_t end = search_end(step, from);
    uint64_t found = 0;
    uint64_t first_indirect = 0;
    unsigned returns = 0;
    for (uint64_t slot = from; slot < end; slot += word_size(step)) {
        const AddressFacts *caller = return_facts(cache, step, slot);
        if (!caller)
            continue;
        if (returns++ == 0 && caller->preceded == PRECEDED_BY_INDIRECT_CALL &&
            caller->module != facts->module)
            first_indirect = slot;
        if (!calls_function(cache, caller, facts))
            continue;
        if (found)
            return false;
        found = slot;
    }
    if (!found && returns <= LIBC_FRAMES)
        found = first_indirect;
    if (found)
        return_through(step, found, &facts->reading->from_entry);
    return found;
}

/* The function's entry is unknown, but a call on the stack names one from which the code leads
 * here, at just that depth. */
static bool find_call_leading_here(AddressCache *cache, AddressFacts *facts, Step *step)
{
    uint64_t sp = step->registers.values[REGISTER_SP];
    uint64_t end = search_end(step, sp);
    unsigned tried = 0;
    for (uint64_t slot = sp; slot < end && tried < MAX_CALLEES_TRIED; slot += word_size(step)) {
        const AddressFacts *caller = return_facts(cache, step, slot);
        if (!caller || caller->preceded != PRECEDED_BY_CALL || caller->module != facts->module)
            continue;
        tried++;
        Range function = called_by(cache, caller)->extent;
        if (!function.end)
            function = (Range){caller->callee, caller->callee};
        FrameLayout layout =
            frame_layout_from_entry(facts->module, function, facts->pc, facts->is_return_address);
        if (layout.kind == LAYOUT_FIXED && !layout.is_in_register && sp + layout.depth == slot) {
            facts->reading->from_entry = layout;
            return_through(step, slot, &layout);
            return true;
        }
    }
    return false;
}

/* Steps through the first return address in `size` bytes of the stack, and gives its facts. */
static const AddressFacts *take_first_return(AddressCache *cache, Step *step, uint64_t size)
{
    uint64_t sp = step->registers.values[REGISTER_SP];
    for (uint64_t slot = sp; slot - sp < size && !infer_is_generated(step, address_at(step, slot));
         slot += word_size(step)) {
        const AddressFacts *caller = return_facts(cache, step, slot);
        if (caller) {
            return_through(step, slot, &(FrameLayout){0});
            return caller;
        }
    }
    return NULL;
}

/* libc's function that runs main, or a thread's, never returns. Its caller is the outermost. */
static bool find_outermost_call(AddressCache *cache, Step *step)
{
    const AddressFacts *caller = take_first_return(cache, step, MAX_OUTERMOST_FRAME);
    return caller && code_is_outermost_call(caller->module, caller->pc);
}

/* An epilogue has undone whatever made the frame's size unknown. */
static bool is_in_epilogue(const AddressFacts *facts)
{
    const FrameLayout *ahead = &facts->reading->from_return;
    return !facts->is_return_address && ahead->kind == LAYOUT_FIXED && !ahead->passes_calls;
}

/* Its rules and its frame pointer agree on where the frame's record is, which spares reading it. */
static bool is_in_body(const UnwindRule *rule, const Step *step)
{
    return rule->base == REGISTER_SP && rule->saved & REGISTER_BIT(REGISTER_FP) &&
           step->registers.values[REGISTER_FP] ==
               step->caller.values[REGISTER_SP] + rule->saved_at[REGISTER_FP];
}

bool infer_overrules(AddressCache *cache, AddressFacts *facts, StepResult by_rule, Step *step)
{
    if ((facts->is_return_address && facts->preceded) || facts->rule.outcome != STEP_DONE ||
        facts->rule.expressions || facts->rule.link != REGISTER_RETURN ||
        (by_rule == STEP_DONE && is_in_body(&facts->rule, step)))
        return false;
    const CodeReading *reading = read_code(cache, facts);
    const FrameLayout *layout =
        is_in_epilogue(facts) ? &reading->from_return : &reading->from_entry;
    Step read = *step;
    if (layout->kind != LAYOUT_FIXED || !try_layout(cache, facts, &read, layout))
        return false;
    bool agree = read.caller.values[REGISTER_SP] == step->caller.values[REGISTER_SP] &&
                 (by_rule == STEP_DONE
                      ? read.caller.values[REGISTER_PC] == step->caller.values[REGISTER_PC] ||
                            !registers_know(&read.caller, REGISTER_PC)
                      : by_rule == STEP_NEEDS_LINK);
    if (!agree)
        *step = read;
    return !agree;
}

Inference infer_step(AddressCache *cache, AddressFacts *facts, Step *step)
{
    CodeReading *reading = read_code(cache, facts);
    if (try_layout(cache, facts, step, &reading->from_entry))
        return INFERRED_FROM_CODE;
    if (reading->from_entry.kind == LAYOUT_FIXED)
        return INFERRED_NOTHING;
    /* At its first call a stub goes on to the loader, by a jump that cannot be followed. What it
     * pushes on the way is never an address of code. */
    if (facts->is_bare_stub && !facts->is_return_address &&
        take_first_return(cache, step, (MAX_STUB_PUSHES + 1) * word_size(step)))
        return INFERRED_FROM_CODE;
    if (reading->from_entry.kind == LAYOUT_DYNAMIC && !is_in_epilogue(facts))
        return find_only_call(cache, facts, step) ? INFERRED_BY_SEARCH : INFERRED_NOTHING;
    if (try_layout(cache, facts, step, &reading->from_return))
        return reading->from_return.passes_calls ? INFERRED_FROM_STACK : INFERRED_FROM_CODE;
    if (facts->is_return_address && find_outermost_call(cache, step))
        return INFERRED_FROM_STACK;
    if (reading->searches++ < MAX_CALLEES_TRIED && find_call_leading_here(cache, facts, step))
        return INFERRED_FROM_CODE;
    return INFERRED_NOTHING;
}

bool infer_confirms_call(AddressCache *cache, const AddressFacts *caller, AddressFacts *callee,
                         const Module *searched)
{
    if (caller->module != searched || callee->role != ROLE_PLAIN || caller->role != ROLE_PLAIN)
        return true;
    if (callee->name &&
        (g_str_equal(callee->name, "main") || g_str_has_prefix(callee->name, "__libc_start_")))
        return true;
    const AddressFacts *called = called_by(cache, caller);
    return calls_function(cache, caller, callee) ||
           (called && called->module == callee->module &&
            code_jumps_to(called->module, called->extent,
                          read_code(cache, callee)->function.start));
}

bool infer_is_returning(AddressCache *cache, AddressFacts *facts)
{
    return read_code(cache, facts)->from_return.kind == LAYOUT_FIXED;
}

bool infer_stack_pointer(AddressCache *cache, AddressFacts *facts, Registers *registers)
{
    const FrameLayout *layout = &read_code(cache, facts)->from_entry;
    if (!layout->sets_frame_pointer || !registers_know(registers, REGISTER_FP))
        return false;
    registers->values[REGISTER_SP] =
        registers->values[REGISTER_FP] + layout->frame_pointer_depth - layout->depth;
    return true;
}

StepResult frame_pointer_step(Step *step)
{
    uint64_t record = step->registers.values[REGISTER_FP];
    if (!registers_know(&step->registers, REGISTER_FP))
        return STEP_NEEDS_FRAME_POINTER;
    if (record - step->registers.values[REGISTER_SP] > STACK_COPY_LIMIT || record % word_size(step))
        return STEP_NO_RULES;
    step->caller = (Registers){0};
    registers_set(&step->caller, REGISTER_SP, record + 2 * word_size(step));
    bool is_copied = step_return_through(step, record + word_size(step)) &&
                     step_restore(step, REGISTER_FP, record);
    return is_copied ? STEP_DONE : STEP_OUTSIDE_COPY;
}
