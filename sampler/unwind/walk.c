#include "sampler/unwind/walk.h"

#include "sampler/stack_copy.h"
#include "sampler/unwind/unwind_rule.h"
#include "sampler/unwind/infer_step.h"

enum {
    THREAD_START_FRAMES = 2, /* libc's, which call a thread's function through a pointer */
    SLACK = 256              /* bytes to copy beyond the outermost frame's stack pointer */
};

typedef struct {
    Places *places;
    const Snapshot *snapshot;
    GArray *frames;
    Step step;
    bool inferred;          /* the step just taken */
    bool interrupted;       /* it led to an instruction about to run, and not to a return address */
    bool switched;          /* it led to another stack */
    bool has_descended;     /* as it may once, from an alternate signal stack */
    guint certain;          /* frames before the first doubtful step; 0 if there was none */
    StackEnd doubt;         /* how the stack ends without that step */
    const Module *searched; /* of a frame whose return address was searched for */
    guint unconfirmed;      /* frames before the first call beyond it that names no callee */
    bool *hinted;
} Walk;

static WalkFrame locate(const Walk *walk, uint64_t pc, bool is_return_address)
{
    const CodeRegion *region = mappings_find_code(walk->snapshot->mappings, pc - is_return_address);
    WalkFrame frame = {.pc = pc, .region = region, .inferred = walk->inferred};
    if (region && region->module)
        frame.place =
            places_get(walk->places, region->module, pc - region->bias, is_return_address);
    return frame;
}

/* Most frames have the caller that they had last time, and most callers are in the same file. */
static WalkFrame locate_caller(const Walk *walk, const WalkFrame *callee)
{
    uint64_t pc = walk->step.caller.values[X86_PC];
    const CodeRegion *region = callee->region;
    Place *last = callee->place ? callee->place->last_caller : NULL;
    if (last && !walk->interrupted && last->module == region->module &&
        last->pc == pc - region->bias && pc > region->range.start && pc <= region->range.end)
        return (WalkFrame){pc, region, last, walk->inferred};
    WalkFrame caller = locate(walk, pc, !walk->interrupted);
    if (callee->place && !walk->interrupted)
        callee->place->last_caller = caller.place;
    return caller;
}

/* In a system call, the program counter is past the instruction, as a return address is. */
static WalkFrame locate_innermost(const Walk *walk)
{
    uint64_t pc = walk->snapshot->registers.values[X86_PC];
    const CodeRegion *region = mappings_find_code(walk->snapshot->mappings, pc);
    return locate(walk, pc,
                  walk->snapshot->after_call && region && region->module &&
                      code_follows_system_call(region->module, pc - region->bias));
}

static StepResult signal_step(Walk *walk)
{
    Step *step = &walk->step;
    uint64_t words[SIGNAL_CONTEXT_WORDS];
    for (size_t i = 0; i < SIGNAL_CONTEXT_WORDS; i++) {
        step->missing = step->registers.values[X86_SP] + i * sizeof *words;
        if (!snapshot_read_word(walk->snapshot, step->missing, &words[i]))
            return STEP_OUTSIDE_COPY;
    }
    step->caller = registers_from_signal_context(words);
    step->is_signal_frame = true;
    return STEP_DONE;
}

static StepResult step_by_rules(Walk *walk, Place *place)
{
    if (!place->has_met_table)
        place->shortcut = table_find_shortcut(walk->places->tables, &walk->step);
    place->has_met_table = true;
    if (place->shortcut.exists)
        return shortcut_step(&place->shortcut, &walk->step);
    Dwarf_Frame *rules = place_rules(walk->places, place);
    StepResult result = rules ? rule_step(rules, &walk->step) : STEP_NO_RULES;
    if (result != STEP_NO_RULES || place->table_failed)
        return result;
    /* libunwind knows every kind of expression, but works each out afresh. */
    result = table_step(walk->places->tables, &walk->step);
    place->table_failed = result == STEP_NO_RULES;
    return result;
}

/* Only around its call into the vdso is Go on the other stack. */
static StepResult go_vdso_step(Walk *walk, Place *place)
{
    enum {
        PROLOGUE_SIZE = 16
    };
    Registers *registers = &walk->step.registers;
    walk->switched = true;
    if (place->is_return_address && place->preceded == PRECEDED_BY_INDIRECT_CALL &&
        registers_know(registers, X86_R12) && place_rules(walk->places, place)) {
        registers->values[X86_SP] = registers->values[X86_R12];
    } else if (registers_know(registers, X86_BP) &&
               place->address - place->function.start > PROLOGUE_SIZE) {
        registers->values[X86_SP] = registers->values[X86_BP];
        walk->inferred = true;
        return frame_pointer_step(&walk->step);
    }
    return step_by_rules(walk, place);
}

/* A new program or thread queues for a CPU before its first instruction, so it is often seen there.
 * Parent and child leave clone by the same code, which is why that has no unwind rules. */
static bool has_just_started(const Walk *walk, const Place *place)
{
    const Registers *registers = &walk->step.registers;
    if (walk->frames->len > 1)
        return false;
    return code_is_entry_point(place->module, place->pc) ||
           (registers_know(registers, X86_AX) && registers->values[X86_AX] == 0 &&
            code_starts_thread(place->module, place->pc));
}

static StepResult step_in_module(Walk *walk, Place *place)
{
    if (place->role == ROLE_OUTERMOST)
        return STEP_OUTERMOST;
    if (place->role == ROLE_SIGNAL_RETURN && !walk->snapshot->is_32_bit)
        return signal_step(walk);
    if (place->role == ROLE_GO_VDSO_CALL) {
        place_read_layouts(walk->places, place);
        return go_vdso_step(walk, place);
    }
    if (place->role == ROLE_FRAME_POINTER) {
        walk->inferred = true;
        return frame_pointer_step(&walk->step);
    }
    StepResult result = step_by_rules(walk, place);
    if (result != STEP_NO_RULES && result != STEP_NEEDS_FRAME_POINTER)
        return result;
    if (result == STEP_NO_RULES && place->is_return_address &&
        code_is_outermost_call(place->module, place->pc))
        return STEP_OUTERMOST;
    Inference inference = infer_step(walk->places, place, &walk->step);
    if (inference == INFERRED_NOTHING && result == STEP_NO_RULES && has_just_started(walk, place))
        return STEP_OUTERMOST;
    if (inference == INFERRED_BY_SEARCH)
        walk->searched = place->module;
    if (inference >= INFERRED_FROM_STACK && !walk->certain) {
        walk->certain = walk->frames->len;
        walk->doubt = result == STEP_NO_RULES ? STACK_NO_UNWIND_INFO : STACK_NO_FRAME_POINTER;
    }
    walk->inferred = inference != INFERRED_NOTHING;
    return walk->inferred ? STEP_DONE : result;
}

static StepResult take_step(Walk *walk, const WalkFrame *frame)
{
    Step *step = &walk->step;
    step->region = frame->region;
    step->address = frame->place ? frame->place->address : 0;
    step->is_signal_frame = walk->inferred = walk->switched = false;
    if (frame->place)
        return step_in_module(walk, frame->place);
    walk->inferred = true;
    return frame->region && !frame->region->path ? frame_pointer_step(step) : STEP_NO_RULES;
}

static void ask_again(const Walk *walk)
{
    walk->snapshot->hints->read_again = true;
    *walk->hinted = true;
}

/* The walk wanted a word that was not copied: either the copy was short, or the frame is bad. */
static StackEnd end_outside_copy(const Walk *walk)
{
    const Snapshot *snapshot = walk->snapshot;
    StackHints *hints = snapshot->hints;
    uint64_t missing = walk->step.missing;
    if (walk->switched) {
        enum {
            MARGIN = 4096
        };
        hints->other_stack = missing - missing % MARGIN;
        return STACK_SWITCHED;
    }
    for (int i = 0; i < SNAPSHOT_COPIES; i++) {
        const StackCopy *copy = &snapshot->copies[i];
        uint64_t needed = missing - copy->start;
        if (!copy->size || copy->is_whole || needed > 2 * (uint64_t)STACK_COPY_LIMIT)
            continue;
        if (needed >= STACK_COPY_LIMIT || snapshot->from_perf)
            return STACK_TOO_DEEP;
        hints->top = 0;
        hints->size = MAX(hints->size, MIN(4 * needed, STACK_COPY_LIMIT));
        ask_again(walk);
        return STACK_TOO_DEEP;
    }
    return snapshot->copies[0].size ? STACK_BAD_FRAME : STACK_UNREADABLE;
}

static StackEnd end_for(const Walk *walk, StepResult result)
{
    switch (result) {
    case STEP_OUTERMOST:
        return STACK_COMPLETE;
    case STEP_NEEDS_FRAME_POINTER:
    case STEP_NEEDS_REGISTER:
        return STACK_NO_FRAME_POINTER;
    case STEP_OUTSIDE_COPY:
        return end_outside_copy(walk);
    default:
        return STACK_NO_UNWIND_INFO;
    }
}

/* A smashed stack must give a cut stack, and not frames that were never there. */
static bool is_plausible(const Walk *walk, const WalkFrame *callee, const WalkFrame *caller)
{
    const Step *step = &walk->step;
    uint64_t sp = step->registers.values[X86_SP];
    uint64_t caller_sp = step->caller.values[X86_SP];
    bool rises = caller_sp > sp || (caller_sp == sp && walk->frames->len == 1);
    bool changes_stack = step->is_signal_frame && caller_sp != sp && !walk->has_descended;
    if (!caller->region || !(rises || changes_stack))
        return false;
    const Place *place = caller->place;
    return !place || walk->interrupted || place->preceded || place->role == ROLE_SIGNAL_RETURN ||
           place->role == ROLE_OUTERMOST || place->role == ROLE_FRAME_POINTER || !callee->place;
}

static StackEnd walk_copy(Walk *walk)
{
    WalkFrame frame = locate_innermost(walk);
    for (;;) {
        g_array_append_val(walk->frames, frame);
        if (!frame.region)
            walk->snapshot->hints->unknown_code = true;
        if (frame.place && frame.place->role == ROLE_GO_SWITCH)
            return STACK_SWITCHED;
        StepResult result = take_step(walk, &frame);
        if (result != STEP_DONE)
            return end_for(walk, result);
        if (walk->frames->len == MAX_FRAMES)
            return STACK_TOO_DEEP;
        walk->interrupted =
            walk->step.is_signal_frame || (frame.place && frame.place->role == ROLE_GO_INJECTED);
        WalkFrame caller = locate_caller(walk, &frame);
        if (!caller.region)
            walk->snapshot->hints->unknown_code = true;
        if (!is_plausible(walk, &frame, &caller))
            return frame.place ? STACK_BAD_FRAME : STACK_NO_UNWIND_INFO;
        if (walk->searched && !walk->unconfirmed && caller.place && frame.place &&
            !infer_confirms_call(walk->places, caller.place, frame.place, walk->searched))
            walk->unconfirmed = walk->frames->len;
        walk->has_descended |=
            walk->step.caller.values[X86_SP] < walk->step.registers.values[X86_SP];
        walk->step.registers = walk->step.caller;
        frame = caller;
    }
}

/* False where the walk of the copy has more to offer. */
static bool adopt_live_walk(Walk *walk)
{
    const GArray *walked = walk->snapshot->walked;
    WalkFrame frame = locate_innermost(walk);
    for (guint i = 1; frame.place && frame.place->role == ROLE_PLAIN; i++) {
        g_array_append_val(walk->frames, frame);
        if (i == walked->len) {
            Dwarf_Frame *rules = place_rules(walk->places, frame.place);
            return rules && rules_are_outermost(rules);
        }
        frame = locate(walk, g_array_index(walked, uint64_t, i), true);
        if (frame.place && !frame.place->preceded)
            break;
    }
    return false;
}

StackEnd walk_snapshot(Places *places, const Snapshot *snapshot, GArray *frames, bool *hinted)
{
    Walk walk = {.places = places, .snapshot = snapshot, .frames = frames, .hinted = hinted};
    walk.step = (Step){.snapshot = snapshot, .registers = snapshot->registers};
    g_array_set_size(frames, 0);
    if (snapshot->absence != STACK_COMPLETE)
        return snapshot->absence;
    if (snapshot->walked && adopt_live_walk(&walk))
        return STACK_COMPLETE;
    g_array_set_size(frames, 0);
    StackEnd end = walk_copy(&walk);
    bool is_confirmed = !walk.unconfirmed || frames->len - walk.unconfirmed <= THREAD_START_FRAMES;
    if (walk.certain && (!is_confirmed || (end != STACK_COMPLETE && end != STACK_TOO_DEEP))) {
        g_array_set_size(frames, walk.certain);
        return walk.doubt;
    }
    if (end == STACK_COMPLETE && !snapshot->torn)
        snapshot->hints->top = walk.step.registers.values[X86_SP] + SLACK;
    return end;
}
