#include "sampler/resolve/unwind/walk.h"

#include "profile/lists.h"
#include "sampler/resolve/unwind/infer_step.h"
#include "sampler/resolve/unwind/lost_link.h"

enum {
    GO_PROLOGUE_SIZE = 16,
    OTHER_STACK_MARGIN = 4096,
    THREAD_START_FRAMES = 2, /* libc's, which call a thread's function through a pointer */
    SLACK = 256              /* bytes to copy beyond the outermost frame's stack pointer */
};

typedef struct {
    AddressCache *cache;
    const Snapshot *snapshot;
    GArray *frames;
    Step step;
    bool inferred; /* the step just taken */
    bool is_vague; /* it found a function, and not the call in that */
    bool by_frame_pointer;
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
    if (!region)
        walk->snapshot->hints->unknown_code = true;
    WalkFrame frame = {.pc = pc, .region = region, .inferred = walk->inferred};
    if (region && region->module)
        frame.facts =
            address_cache_get(walk->cache, region->module, pc - region->bias, is_return_address);
    return frame;
}

/* Most frames have the caller that they had last time, and most callers are in the same file. */
static WalkFrame locate_caller(const Walk *walk, const WalkFrame *callee)
{
    uint64_t pc = walk->step.caller.values[REGISTER_PC];
    const CodeRegion *region = callee->region;
    AddressFacts *last = callee->facts ? callee->facts->last_caller : NULL;
    if (last && !walk->interrupted && last->module == region->module &&
        last->pc == pc - region->bias && pc > region->range.start && pc <= region->range.end)
        return (WalkFrame){pc, region, last, .inferred = walk->inferred};
    WalkFrame caller = locate(walk, pc, !walk->interrupted);
    if (callee->facts && !walk->interrupted)
        callee->facts->last_caller = caller.facts;
    return caller;
}

/* In a system call, the program counter is past the instruction, as a return address is. */
static WalkFrame locate_innermost(const Walk *walk)
{
    uint64_t pc = walk->snapshot->registers.values[REGISTER_PC];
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
        if (!step_read(step, step->registers.values[REGISTER_SP] + i * sizeof *words, &words[i]))
            return STEP_OUTSIDE_COPY;
    }
    step->caller = registers_from_signal_context(words);
    step->is_signal_frame = true;
    return STEP_DONE;
}

/* Only between its prologue and its epilogue may such a function be on the other stack. */
static bool is_in_go_vdso_call(const Walk *walk, AddressFacts *facts)
{
    return facts->role == ROLE_GO_VDSO_CALL &&
           facts->address - facts->extent.start > GO_PROLOGUE_SIZE &&
           !infer_is_returning(walk->cache, facts);
}

static StepResult go_vdso_step(Walk *walk, AddressFacts *facts)
{
    Registers *registers = &walk->step.registers;
    walk->switched = true;
    if (!CALL_PUSHED_WORDS && infer_stack_pointer(walk->cache, facts, registers)) {
        walk->inferred = true;
        return infer_step(walk->cache, facts, &walk->step) ? STEP_DONE : STEP_OUTSIDE_COPY;
    }
    if (facts->is_return_address && facts->preceded == PRECEDED_BY_INDIRECT_CALL &&
        registers_know(registers, REGISTER_GO_SAVED_SP) && facts->rule.outcome != STEP_NO_RULES) {
        registers->values[REGISTER_SP] = registers->values[REGISTER_GO_SAVED_SP];
    } else if (registers_know(registers, REGISTER_FP)) {
        registers->values[REGISTER_SP] = registers->values[REGISTER_FP];
        walk->inferred = true;
        return frame_pointer_step(&walk->step);
    }
    return unwind_rule_step(&facts->rule, &walk->step);
}

static bool is_first_instruction(const Walk *walk, const AddressFacts *facts)
{
    return walk->frames->len == 1 &&
           code_is_first_instruction(facts->module, facts->pc, &walk->step.registers);
}

/* The entry code clears both registers, and musl's then only jumps, up to the caller of main. */
static bool has_empty_record(const Walk *walk, const AddressFacts *facts)
{
    Step step = walk->step;
    const uint64_t *values = walk->step.registers.values;
    return !CALL_PUSHED_WORDS && facts->preceded == PRECEDED_BY_INDIRECT_CALL &&
           values[REGISTER_FP] == values[REGISTER_SP] && frame_pointer_step(&step) == STEP_DONE &&
           !step.caller.values[REGISTER_PC] && !step.caller.values[REGISTER_FP];
}

/* The frames so far stand even if the rest of the walk shows that the next step was wrong. */
static void doubt_from_here(Walk *walk, StackEnd doubt)
{
    if (walk->certain)
        return;
    walk->certain = walk->frames->len;
    walk->doubt = doubt;
}

static StepResult step_in_module(Walk *walk, AddressFacts *facts)
{
    /* A new thread inherits a link register, which would lead to its creator's callers. */
    if (facts->role == ROLE_OUTERMOST || (!CALL_PUSHED_WORDS && is_first_instruction(walk, facts)))
        return STEP_OUTERMOST;
    if (facts->role == ROLE_SIGNAL_RETURN && !walk->snapshot->is_32_bit)
        return signal_step(walk);
    if (is_in_go_vdso_call(walk, facts))
        return go_vdso_step(walk, facts);
    StepResult result = unwind_rule_step(&facts->rule, &walk->step);
    if (!RULES_HOLD_EVERYWHERE && infer_overrules(walk->cache, facts, result, &walk->step)) {
        walk->inferred = true;
        return registers_know(&walk->step.caller, REGISTER_PC) ? STEP_DONE : STEP_NEEDS_LINK;
    }
    if (result != STEP_NO_RULES && result != STEP_NEEDS_FRAME_POINTER)
        return result;
    if (result == STEP_NO_RULES && facts->is_return_address &&
        code_is_outermost_call(facts->module, facts->pc))
        return STEP_OUTERMOST;
    Inference inference = infer_step(walk->cache, facts, &walk->step);
    /* A new program or thread queues for a CPU before its first instruction, so it is often seen
     * there. Parent and child leave clone by the same code, which is why that has no rules. */
    if (inference == INFERRED_NOTHING && result == STEP_NO_RULES &&
        (is_first_instruction(walk, facts) || has_empty_record(walk, facts)))
        return STEP_OUTERMOST;
    if (inference == INFERRED_BY_SEARCH)
        walk->searched = facts->module;
    if (inference >= INFERRED_FROM_STACK)
        doubt_from_here(walk,
                        result == STEP_NO_RULES ? STACK_NO_UNWIND_INFO : STACK_NO_FRAME_POINTER);
    walk->inferred = inference != INFERRED_NOTHING;
    if (!walk->inferred)
        return result;
    return registers_know(&walk->step.caller, REGISTER_PC) ? STEP_DONE : STEP_NEEDS_LINK;
}

static StepResult link_step(Walk *walk, const WalkFrame *leaf)
{
    LinkSearch search = walk->frames->len == 1 ? lost_link_find(walk->cache, leaf->facts,
                                                                leaf->region->bias, &walk->step)
                                               : LINK_LOST;
    if (search == LINK_LOST)
        return STEP_NEEDS_LINK;
    doubt_from_here(walk, STACK_NO_FRAME_POINTER);
    walk->inferred = true;
    walk->is_vague = search == LINK_IN_FUNCTION;
    return STEP_DONE;
}

/* To preempt a goroutine, Go makes room under its frame to keep its link register. */
static void undo_injection(Step *step)
{
    step_restore(step, REGISTER_RETURN, step->caller.values[REGISTER_SP]);
    step->caller.values[REGISTER_SP] += GO_INJECTED_BYTES;
}

/* The runtime has walked its own code, and knows where native code called that. */
static StepResult bridge_step(Step *step, const GArray *bridges)
{
    FOR_EACH_VALUE (const Bridge, bridge, bridges) {
        if (bridge->sp <= step->registers.values[REGISTER_SP])
            continue;
        step->caller = (Registers){0};
        registers_set(&step->caller, REGISTER_PC, bridge->pc);
        registers_set(&step->caller, REGISTER_SP, bridge->sp);
        registers_set(&step->caller, REGISTER_FP, bridge->fp);
        return STEP_DONE;
    }
    return STEP_NO_RULES;
}

static StepResult take_step(Walk *walk, const WalkFrame *frame)
{
    Step *step = &walk->step;
    bool follows_record = walk->by_frame_pointer;
    step->is_signal_frame = walk->inferred = walk->switched = false;
    walk->is_vague = walk->by_frame_pointer = false;
    if (frame->facts && frame->facts->role != ROLE_FRAME_POINTER) {
        /* Unless calls push it, a frame's record may be anywhere in that frame. */
        if (follows_record && !CALL_PUSHED_WORDS && frame->facts->role == ROLE_PLAIN &&
            !infer_stack_pointer(walk->cache, frame->facts, &step->registers))
            return STEP_NO_RULES;
        StepResult result = step_in_module(walk, frame->facts);
        if (result == STEP_DONE && GO_INJECTED_BYTES != 0 && frame->facts->role == ROLE_GO_INJECTED)
            undo_injection(step);
        return result == STEP_NEEDS_LINK ? link_step(walk, frame) : result;
    }
    if (!frame->facts && walk->snapshot->language.bridges)
        return bridge_step(step, walk->snapshot->language.bridges);
    walk->inferred = walk->by_frame_pointer = true;
    bool is_generated = frame->region && !frame->region->path;
    return frame->facts || is_generated ? frame_pointer_step(step) : STEP_NO_RULES;
}

/* The walk wanted a word that was not copied: either the copy was short, or the frame is bad. */
static StackEnd end_outside_copy(const Walk *walk)
{
    const Snapshot *snapshot = walk->snapshot;
    StackHints *hints = snapshot->hints;
    uint64_t missing = walk->step.missing;
    if (walk->switched) {
        hints->other_stack = missing - missing % OTHER_STACK_MARGIN;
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
        hints->read_again = *walk->hinted = true;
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
    case STEP_NEEDS_LINK:
        return STACK_NO_FRAME_POINTER;
    case STEP_OUTSIDE_COPY:
        return end_outside_copy(walk);
    default:
        return walk->snapshot->mappings->is_partial ? STACK_UNREADABLE : STACK_NO_UNWIND_INFO;
    }
}

/* A leaf's frame can be, and libffi's, which keeps its return address in its caller's. */
static bool may_be_empty(const Walk *walk, const WalkFrame *frame, const WalkFrame *caller)
{
    return !CALL_PUSHED_WORDS && frame->facts && frame->pc != caller->pc &&
           (registers_know(&walk->step.registers, REGISTER_RETURN) ||
            frame->facts->rule.saved_at[REGISTER_RETURN] > 0);
}

/* A smashed stack must give a cut stack, and not frames that were never there. */
static bool is_plausible(const Walk *walk, const WalkFrame *callee, const WalkFrame *caller)
{
    const Step *step = &walk->step;
    uint64_t sp = step->registers.values[REGISTER_SP];
    uint64_t caller_sp = step->caller.values[REGISTER_SP];
    bool rises = caller_sp > sp || (caller_sp == sp &&
                                    (walk->frames->len == 1 || may_be_empty(walk, callee, caller)));
    bool changes_stack = step->is_signal_frame && caller_sp != sp && !walk->has_descended;
    if (!caller->region || !(rises || changes_stack))
        return false;
    const AddressFacts *facts = caller->facts;
    return !facts || walk->interrupted || facts->preceded || facts->role == ROLE_SIGNAL_RETURN ||
           facts->role == ROLE_OUTERMOST || facts->role == ROLE_FRAME_POINTER || !callee->facts;
}

static StackEnd walk_copy(Walk *walk)
{
    WalkFrame frame = locate_innermost(walk);
    for (;;) {
        frame.sp = walk->step.registers.values[REGISTER_SP];
        g_array_append_val(walk->frames, frame);
        if (frame.facts && frame.facts->role == ROLE_GO_SWITCH)
            return STACK_SWITCHED;
        StepResult result = take_step(walk, &frame);
        if (result != STEP_DONE)
            return end_for(walk, result);
        if (walk->frames->len == MAX_FRAMES)
            return STACK_TOO_DEEP;
        walk->interrupted =
            walk->step.is_signal_frame || (frame.facts && frame.facts->role == ROLE_GO_INJECTED);
        WalkFrame caller = locate_caller(walk, &frame);
        caller.is_vague = walk->is_vague;
        if (!is_plausible(walk, &frame, &caller))
            return frame.facts ? STACK_BAD_FRAME : STACK_NO_UNWIND_INFO;
        if (walk->searched && !walk->unconfirmed && caller.facts && frame.facts &&
            !infer_confirms_call(walk->cache, caller.facts, frame.facts, walk->searched))
            walk->unconfirmed = walk->frames->len;
        walk->has_descended |=
            walk->step.caller.values[REGISTER_SP] < walk->step.registers.values[REGISTER_SP];
        walk->step.registers = walk->step.caller;
        frame = caller;
    }
}

/* False where the walk of the copy has more to offer. */
static bool adopt_live_walk(Walk *walk)
{
    const GArray *walked = walk->snapshot->walked;
    WalkFrame frame = locate_innermost(walk);
    for (guint i = 1; frame.facts && frame.facts->role == ROLE_PLAIN; i++) {
        g_array_append_val(walk->frames, frame);
        if (i == walked->len)
            return frame.facts->rule.outcome == STEP_OUTERMOST;
        frame = locate(walk, g_array_index(walked, uint64_t, i), true);
        if (frame.facts && !frame.facts->preceded)
            break;
    }
    return false;
}

static StackEnd add_callers(const Walk *walk)
{
    const LanguageStack *language = &walk->snapshot->language;
    size_t size;
    const uint64_t *callers = g_bytes_get_data(language->callers, &size);
    for (size_t i = 0; i < size / sizeof *callers; i++) {
        if (walk->frames->len == MAX_FRAMES)
            return STACK_TOO_DEEP;
        g_array_append_vals(walk->frames, (WalkFrame[]){locate(walk, callers[i], true)}, 1);
    }
    return language->end;
}

StackEnd walk_snapshot(AddressCache *cache, const Snapshot *snapshot, GArray *frames, bool *hinted)
{
    Walk walk = {.cache = cache, .snapshot = snapshot, .frames = frames, .hinted = hinted};
    walk.step = (Step){.snapshot = snapshot, .registers = snapshot->registers};
    g_array_set_size(frames, 0);
    if (snapshot->absence != STACK_COMPLETE)
        return snapshot->absence;
    if (snapshot->is_task)
        return add_callers(&walk);
    if (snapshot->walked && !snapshot->language.frames && adopt_live_walk(&walk))
        return STACK_COMPLETE;
    g_array_set_size(frames, 0);
    StackEnd end = walk_copy(&walk);
    bool is_confirmed = !walk.unconfirmed || frames->len - walk.unconfirmed <= THREAD_START_FRAMES;
    if (walk.certain && (!is_confirmed || (end != STACK_COMPLETE && end != STACK_TOO_DEEP))) {
        g_array_set_size(frames, walk.certain);
        return walk.doubt;
    }
    walk.inferred = false;
    if (end == STACK_SWITCHED && !walk.switched && snapshot->language.callers)
        return add_callers(&walk);
    if (end == STACK_COMPLETE && !snapshot->torn)
        snapshot->hints->top = walk.step.registers.values[REGISTER_SP] + SLACK;
    return end;
}
