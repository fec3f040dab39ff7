#include "sampler/unwind/infer_step.h"

enum {
    MAX_SEARCHED_BYTES = 1 << 20,
    MAX_CALLEES_TRIED = 8,
    MAX_OUTERMOST_FRAME = 256, /* bytes; libc's first functions keep little */
};

static uint64_t word_size(const Step *step)
{
    return snapshot_word_size(step->snapshot);
}

/* The place that the word at `slot` would return to, or NULL if it is no return address. */
static Place *return_place(Places *places, const Step *step, uint64_t slot)
{
    uint64_t word;
    if (!snapshot_read_word(step->snapshot, slot, &word))
        return NULL;
    const CodeRegion *region = mappings_find_code(step->snapshot->mappings, word);
    uint64_t callee;
    if (!region || !region->module)
        return NULL;
    uint64_t pc = word - region->bias;
    if (code_before(region->module, pc, &callee) || code_is_signal_return(region->module, pc) ||
        code_is_context_end(region->module, pc))
        return places_get(places, region->module, pc, true);
    /* A goroutine returns to a function that never called it. */
    Place *place =
        module_has_go_note(region->module) ? places_get(places, region->module, pc, true) : NULL;
    return place && place->role == ROLE_OUTERMOST ? place : NULL;
}

static bool returns_to_generated_code(const Step *step, uint64_t slot)
{
    uint64_t word;
    const CodeRegion *region = snapshot_read_word(step->snapshot, slot, &word)
                                   ? mappings_find_code(step->snapshot->mappings, word)
                                   : NULL;
    return region && !region->path;
}

static void return_through(Step *step, uint64_t slot, const FrameLayout *layout)
{
    uint64_t word = 0;
    step->caller = (Registers){0};
    snapshot_read_word(step->snapshot, slot, &word);
    registers_set(&step->caller, X86_PC, word);
    registers_set(&step->caller, X86_SP, slot + word_size(step));
    if (layout->saves_bp &&
        snapshot_read_word(step->snapshot, slot - layout->saved_bp_depth, &word))
        registers_set(&step->caller, X86_BP, word);
    else if (!layout->saves_bp && registers_know(&step->registers, X86_BP))
        registers_set(&step->caller, X86_BP, step->registers.values[X86_BP]);
}

static bool try_layout(Places *places, const Place *place, Step *step, const FrameLayout *layout)
{
    const uint64_t *values = step->registers.values;
    uint64_t slot = values[X86_SP] + layout->depth;
    if (layout->kind == LAYOUT_DYNAMIC && layout->sets_frame_pointer &&
        registers_know(&step->registers, X86_BP))
        slot = values[X86_BP] + layout->frame_pointer_depth;
    else if (layout->kind != LAYOUT_FIXED)
        return false;
    Place *caller = return_place(places, step, slot);
    if (caller ? !place_may_call(places, caller, place) : !returns_to_generated_code(step, slot))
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

static bool calls_function(Places *places, const Place *caller, const Place *place)
{
    Symbol stub;
    Symbol function;
    if (caller->preceded != PRECEDED_BY_CALL)
        return false;
    if (caller->module == place->module && caller->callee == place->function.start)
        return true;
    return symbolizer_find_function(places->symbolizer, caller->module, caller->callee, &stub) &&
           symbolizer_find_function(places->symbolizer, place->module, place->address, &function) &&
           g_str_has_prefix(stub.name, function.name) &&
           strcmp(stub.name + strlen(function.name), "@plt") == 0;
}

/* A frame of unknown size: its return address must be the one call of this function on the
 * stack. For a thread's function or main, which libc calls through a pointer, it must be the
 * first return address of all, and libc's first function's. */
static bool find_only_call(Places *places, const Place *place, Step *step)
{
    uint64_t from = step->registers.values[X86_SP] + place->from_entry.depth;
    uint64_t end = search_end(step, from);
    uint64_t found = 0;
    uint64_t first_indirect = 0;
    unsigned returns = 0;
    for (uint64_t slot = from; slot < end; slot += word_size(step)) {
        const Place *caller = return_place(places, step, slot);
        if (!caller)
            continue;
        if (returns++ == 0 && caller->preceded == PRECEDED_BY_INDIRECT_CALL &&
            caller->module != place->module)
            first_indirect = slot;
        if (!calls_function(places, caller, place))
            continue;
        if (found)
            return false;
        found = slot;
    }
    enum {
        LIBC_FRAMES = 4
    };
    if (!found && returns <= LIBC_FRAMES)
        found = first_indirect;
    if (found)
        return_through(step, found, &place->from_entry);
    return found;
}

/* The function's entry is unknown, but a call on the stack names one from which the code leads
 * here, at just that depth. */
static bool find_call_leading_here(Places *places, Place *place, Step *step)
{
    uint64_t sp = step->registers.values[X86_SP];
    uint64_t end = search_end(step, sp);
    unsigned tried = 0;
    for (uint64_t slot = sp; slot < end && tried < MAX_CALLEES_TRIED; slot += word_size(step)) {
        const Place *caller = return_place(places, step, slot);
        if (!caller || caller->preceded != PRECEDED_BY_CALL || caller->module != place->module)
            continue;
        tried++;
        Range function = {caller->callee, caller->callee};
        places_find_function(places, place->module, caller->callee, &function);
        FrameLayout layout =
            frame_layout_from_entry(place->module, function, place->pc, place->is_return_address);
        if (layout.kind == LAYOUT_FIXED && sp + layout.depth == slot) {
            place->from_entry = layout;
            return_through(step, slot, &layout);
            return true;
        }
    }
    return false;
}

/* libc's function that runs main, or a thread's, never returns. Its caller is the outermost. */
static bool find_outermost_call(Places *places, Step *step)
{
    uint64_t sp = step->registers.values[X86_SP];
    for (uint64_t slot = sp; slot < sp + MAX_OUTERMOST_FRAME; slot += word_size(step)) {
        const Place *caller = return_place(places, step, slot);
        if (!caller)
            continue;
        if (!code_is_outermost_call(caller->module, caller->pc))
            return false;
        return_through(step, slot, &(FrameLayout){0});
        return true;
    }
    return false;
}

Inference infer_step(Places *places, Place *place, Step *step)
{
    place_read_layouts(places, place);
    if (try_layout(places, place, step, &place->from_entry))
        return INFERRED_FROM_CODE;
    if (place->from_entry.kind == LAYOUT_FIXED)
        return INFERRED_NOTHING;
    if (place->from_entry.kind == LAYOUT_DYNAMIC)
        return find_only_call(places, place, step) ? INFERRED_BY_SEARCH : INFERRED_NOTHING;
    if (try_layout(places, place, step, &place->from_return))
        return place->from_return.passes_calls ? INFERRED_FROM_STACK : INFERRED_FROM_CODE;
    if (place->is_return_address && find_outermost_call(places, step))
        return INFERRED_FROM_STACK;
    if (place->searches++ < MAX_CALLEES_TRIED && find_call_leading_here(places, place, step))
        return INFERRED_FROM_CODE;
    return INFERRED_NOTHING;
}

bool infer_confirms_call(Places *places, const Place *caller, Place *callee, const Module *searched)
{
    if (caller->module != searched || callee->role != ROLE_PLAIN || caller->role != ROLE_PLAIN)
        return true;
    Range called;
    Symbol symbol;
    if (symbolizer_find_function(places->symbolizer, callee->module, callee->address, &symbol) &&
        (g_str_equal(symbol.name, "main") || g_str_has_prefix(symbol.name, "__libc_start_")))
        return true;
    place_read_layouts(places, callee);
    return calls_function(places, caller, callee) ||
           (caller->preceded == PRECEDED_BY_CALL && caller->module == callee->module &&
            places_find_function(places, caller->module, caller->callee, &called) &&
            frame_layout_jumps_to(caller->module, called, callee->function.start));
}

StepResult frame_pointer_step(Step *step)
{
    uint64_t bp = step->registers.values[X86_BP];
    uint64_t saved_bp;
    uint64_t pc;
    if (!registers_know(&step->registers, X86_BP))
        return STEP_NEEDS_FRAME_POINTER;
    if (bp - step->registers.values[X86_SP] > STACK_COPY_LIMIT || bp % word_size(step))
        return STEP_NO_RULES;
    if (!snapshot_read_word(step->snapshot, bp, &saved_bp) ||
        !snapshot_read_word(step->snapshot, bp + word_size(step), &pc)) {
        step->missing = bp + word_size(step);
        return STEP_OUTSIDE_COPY;
    }
    step->caller = (Registers){0};
    registers_set(&step->caller, X86_PC, pc);
    registers_set(&step->caller, X86_SP, bp + 2 * word_size(step));
    registers_set(&step->caller, X86_BP, saved_bp);
    return STEP_DONE;
}
