#include "sampler/runtimes/java/frames.h"

enum {
    MAX_DEPTH = 4096,
    WORD = sizeof(uint64_t),
    /* From the frame pointer of an interpreted frame, or of the stub through which C calls Java. */
    SAVED_FP = 0,
    RETURN_ADDRESS = WORD,
    CALLER_SP = -1 * WORD,
    CALLEE_SP = -2 * WORD,
    METHOD = -3 * WORD,
    CALL_WRAPPER = -JAVA_CALL_WRAPPER_SLOT * WORD,
    BYTECODE = -JAVA_BYTECODE_SLOT * WORD,
    LAST_FIXED = BYTECODE - WORD,

    MAX_LEAF_FRAMES = 16,
    MAX_LEAF_WORDS = 64
};

static const GeneratedFrame at_entry = {.is_in_register = !CALL_PUSHED_WORDS};

typedef struct {
    const Jvm *jvm;
    Blobs *blobs;
    Methods *methods;
    const Snapshot *snapshot;
    LanguageStack *stack;
    JavaPlace at;
    bool is_after_java_call; /* and so at a place that the compiler has recorded */
} Walk;

/* 0 outside the copy. */
static uint64_t word_at(const Walk *walk, uint64_t address)
{
    uint64_t word;
    return snapshot_read_word(walk->snapshot, address, &word) ? word : 0;
}

static uint64_t return_address_at(const Walk *walk, uint64_t slot)
{
    return address_strip(word_at(walk, slot));
}

/* To the caller whose return address is at `slot`. */
static void return_through(Walk *walk, uint64_t slot, bool has_saved_fp)
{
    walk->at = (JavaPlace){slot + WORD, has_saved_fp ? word_at(walk, slot - WORD) : walk->at.fp,
                           return_address_at(walk, slot)};
}

/* 0 where calls push their return address. */
static uint64_t link_of(const Walk *walk)
{
    return CALL_PUSHED_WORDS ? 0 : address_strip(walk->snapshot->registers.values[REGISTER_RETURN]);
}

static void leave_unfinished(Walk *walk, GeneratedFrame frame)
{
    if (frame.is_in_register)
        walk->at = (JavaPlace){walk->at.sp + frame.depth, walk->at.fp, link_of(walk)};
    else
        return_through(walk, walk->at.sp + frame.depth, frame.has_saved_fp);
}

static void anchor_from(const Walk *walk, guint first)
{
    for (guint i = first; i < walk->stack->frames->len; i++)
        g_array_index(walk->stack->frames, LanguageFrame, i).anchor = walk->at.sp;
}

static bool add_compiled(Walk *walk, const Blob *blob, bool is_in_body)
{
    guint first = walk->stack->frames->len;
    bool is_added = blob_add_frames(blob, walk->methods, walk->jvm, walk->at.pc, is_in_body,
                                    walk->stack->frames);
    anchor_from(walk, first);
    return is_added;
}

static bool leave_compiled(Walk *walk, const Blob *blob)
{
    if (blob->kind == BLOB_METHOD && !blob_knows_place(blob, walk->at.pc)) {
        uint64_t original = word_at(walk, walk->at.sp + blob->original_pc);
        /* The handlers for a deoptimised frame follow all of its code. */
        bool is_deoptimised =
            !blob_has_place_after(blob, walk->at.pc) && blob_knows_place(blob, original);
        if (is_deoptimised)
            walk->at.pc = original;
        else if (walk->is_after_java_call)
            return false;
    }
    if (!blob->frame_size || (blob->kind >= BLOB_METHOD && !add_compiled(walk, blob, true)))
        return false;
    walk->is_after_java_call = blob->kind >= BLOB_METHOD;
    return_through(walk, walk->at.sp + blob->frame_size - WORD, true);
    return true;
}

/* `running` is the register for the position in the bytecode, which a frame saves at each call. */
static bool leave_interpreted(Walk *walk, uint64_t running)
{
    uint64_t fp = walk->at.fp;
    const Method *method = fp + LAST_FIXED >= walk->at.sp
                               ? methods_find(walk->methods, walk->jvm, word_at(walk, fp + METHOD))
                               : NULL;
    if (!method)
        return false;
    uint64_t size = method->bytecode.end - method->bytecode.start;
    uint64_t offset = running - method->bytecode.start;
    offset = offset < size ? offset : word_at(walk, fp + BYTECODE) - method->bytecode.start;
    if (size && offset >= size)
        return false;
    guint first = walk->stack->frames->len;
    method_add_frame(method, offset, false, walk->stack->frames);
    anchor_from(walk, first);
    walk->is_after_java_call = true;
    walk->at = (JavaPlace){word_at(walk, fp + CALLER_SP), word_at(walk, fp + SAVED_FP),
                           return_address_at(walk, fp + RETURN_ADDRESS)};
    return true;
}

static void go_to_anchor(Walk *walk, JavaPlace anchor)
{
    anchor.pc = anchor.pc ?: word_at(walk, anchor.sp - WORD);
    walk->at = anchor;
    walk->is_after_java_call = false;
}

/* Native frames follow, and beyond them the Java that called those, if there is any. */
static bool leave_entry(Walk *walk)
{
    const JavaFields *at = walk->jvm->at;
    uint64_t fp = walk->at.fp, wrapper = word_at(walk, fp + CALL_WRAPPER);
    uint64_t anchor = wrapper + at->wrapper_anchor.at, sp;
    if (fp < walk->at.sp || wrapper <= fp ||
        !snapshot_read_word(walk->snapshot, anchor + at->anchor_sp.at, &sp))
        return false;
    Bridge bridge = {return_address_at(walk, fp + RETURN_ADDRESS), fp + RETURN_ADDRESS + WORD,
                     word_at(walk, fp + SAVED_FP)};
    g_array_append_val(walk->stack->bridges, bridge);
    go_to_anchor(walk, (JavaPlace){sp, word_at(walk, anchor + at->anchor_fp.at),
                                   word_at(walk, anchor + at->anchor_pc.at)});
    return true;
}

static StackEnd walk_callers(Walk *walk)
{
    uint64_t entry = jvm_get(walk->jvm, 0, walk->jvm->at->call_stub_return);
    for (uint64_t last_sp = 0; walk->stack->frames->len < MAX_DEPTH;) {
        if (walk->at.sp <= last_sp)
            return STACK_BAD_FRAME;
        last_sp = walk->at.sp;
        if (walk->at.pc == entry) {
            if (!leave_entry(walk))
                return STACK_BAD_FRAME;
            if (!walk->at.sp)
                return STACK_COMPLETE;
            continue;
        }
        const Blob *blob = blobs_find(walk->blobs, walk->jvm, walk->at.pc);
        /* The rest of a virtual thread's frames is on the heap. */
        if (blob && blob->kind == BLOB_STUB && !blob->frame_size && walk->is_after_java_call)
            return STACK_SWITCHED;
        if (!blob || !(blob->kind == BLOB_INTERPRETER ? leave_interpreted(walk, 0)
                                                      : leave_compiled(walk, blob)))
            return STACK_BAD_FRAME;
    }
    return STACK_TOO_DEEP;
}

/* ---- The innermost frame of a thread that runs, which may be at any instruction ---- */

/* Whether `pc` follows a call that Java made, of `stub` or else of native code. */
static bool returns_from_leaf(const Walk *walk, uint64_t pc, Range stub)
{
    uint8_t code[GENERATED_CALL_SIZE];
    if (!blobs_contain(walk->blobs, walk->jvm, pc) ||
        !excerpt_read(walk->jvm->memory, pc - sizeof code, code, sizeof code))
        return false;
    uint64_t callee = generated_find_callee(code, pc);
    return stub.end ? callee >= stub.start && callee < stub.end
                    : callee && !blobs_contain(walk->blobs, walk->jvm, callee);
}

/* Unless calls push it, native code keeps its return address anywhere in a frame. */
static FrameLayout find_native_layout(const Walk *walk, uint64_t pc)
{
    const CodeRegion *region = mappings_find_code(walk->snapshot->mappings, pc);
    return !CALL_PUSHED_WORDS && region && region->module
               ? frame_layout_from_return(region->module, pc - region->bias)
               : (FrameLayout){0};
}

/* Such a call leaves no anchor. Most of its callees keep frame pointers, and the rest are small. */
static bool leave_leaf(Walk *walk, Range stub)
{
    uint64_t fp = walk->at.fp, least = walk->at.sp, pc = walk->at.pc;
    for (int i = 0; i < (stub.end ? 1 : MAX_LEAF_FRAMES) && fp >= least; i++) {
        uint64_t caller = return_address_at(walk, fp + RETURN_ADDRESS);
        if (returns_from_leaf(walk, caller, stub)) {
            FrameLayout layout = find_native_layout(walk, pc);
            /* A callee without a frame has left no record. */
            if (layout.is_in_register)
                layout = find_native_layout(walk, link_of(walk));
            return_through(walk, fp + RETURN_ADDRESS, true);
            walk->at.sp += layout.beyond;
            return true;
        }
        pc = caller;
        least = fp + WORD;
        fp = word_at(walk, fp);
    }
    if (returns_from_leaf(walk, link_of(walk), stub)) {
        FrameLayout layout = find_native_layout(walk, walk->at.pc);
        bool is_saved = layout.kind && !layout.is_in_register;
        int64_t size = layout.depth + (is_saved ? WORD + layout.beyond : 0);
        leave_unfinished(walk, (GeneratedFrame){size, .is_in_register = true});
        return true;
    }
    /* The native walk confirms this guess. Nothing would confirm one in a stub. */
    for (int i = 0; CALL_PUSHED_WORDS && i < (stub.end ? 1 : MAX_LEAF_WORDS); i++) {
        uint64_t slot = walk->at.sp + (uint64_t)i * WORD;
        if (returns_from_leaf(walk, word_at(walk, slot), stub)) {
            return_through(walk, slot, false);
            return true;
        }
    }
    return false;
}

static bool leave_native(Walk *walk)
{
    uint8_t code[GENERATED_CODE_SIZE] = {0};
    bool is_left = leave_leaf(walk, (Range){0});
    walk->stack->guessed_sp = walk->at.sp;
    if (is_left && !CALL_PUSHED_WORDS &&
        excerpt_read(walk->jvm->memory, walk->at.pc, code, sizeof code))
        walk->at.sp += generated_find_pop(code);
    return is_left;
}

/* In a prologue or an epilogue, the frame is not of its usual size. */
static bool leave_running_compiled(Walk *walk, const Blob *blob)
{
    uint8_t code[GENERATED_CODE_SIZE] = {0};
    uint64_t pc = walk->at.pc;
    bool is_entering = pc < blob->body;
    GeneratedFrame frame = at_entry;
    if (pc > blob->entry) {
        excerpt_read(walk->jvm->memory, is_entering ? blob->entry : pc, code, sizeof code);
        frame = is_entering ? generated_follow_prologue(code, pc - blob->entry)
                            : generated_follow_epilogue(code);
    }
    if (frame.depth < 0 || (uint64_t)frame.depth + WORD == blob->frame_size) {
        if (!is_entering)
            return leave_compiled(walk, blob);
        if (frame.depth < 0)
            return false;
    }
    if (!add_compiled(walk, blob, false))
        return false;
    leave_unfinished(walk, frame);
    walk->is_after_java_call = true;
    return true;
}

static bool is_in_method(const Walk *walk, uint64_t address)
{
    const Blob *blob = blobs_find(walk->blobs, walk->jvm, address);
    return blob && blob->kind >= BLOB_METHOD;
}

/* Between two methods, the frame pointer may be that of an older frame, below compiled ones. */
static bool has_compiled_callees(const Walk *walk)
{
    const Registers *registers = &walk->snapshot->registers;
    if (!word_at(walk, walk->at.fp + CALLEE_SP))
        return false;
    for (uint64_t at = walk->at.sp; at < walk->at.fp + LAST_FIXED; at += WORD) {
        if (at - walk->at.sp > (uint64_t)MAX_LEAF_WORDS * WORD ||
            is_in_method(walk, word_at(walk, at)))
            return true;
    }
    return is_in_method(walk, registers->values[REGISTER_JAVA_RETURN]) ||
           is_in_method(walk, registers->values[REGISTER_JAVA_BYTECODE]);
}

static bool leave_running_interpreted(Walk *walk)
{
    uint64_t fp = walk->at.fp, position = walk->snapshot->registers.values[REGISTER_JAVA_BYTECODE];
    if (fp + LAST_FIXED >= walk->at.sp)
        return !has_compiled_callees(walk) && leave_interpreted(walk, position);
    if (fp + CALLER_SP < walk->at.sp)
        return false;
    /* Its frame is half built. */
    walk->at = (JavaPlace){word_at(walk, fp + CALLER_SP), word_at(walk, fp + SAVED_FP),
                           return_address_at(walk, fp + RETURN_ADDRESS)};
    walk->is_after_java_call = true;
    return true;
}

static bool leave_running(Walk *walk)
{
    const Registers *registers = &walk->snapshot->registers;
    if (!registers_know(registers, REGISTER_FP))
        return false;
    walk->at = (JavaPlace){registers->values[REGISTER_SP], registers->values[REGISTER_FP],
                           registers->values[REGISTER_PC]};
    if (!blobs_contain(walk->blobs, walk->jvm, walk->at.pc))
        return leave_native(walk);
    const Blob *blob = blobs_find(walk->blobs, walk->jvm, walk->at.pc);
    if (!blob)
        return false;
    switch (blob->kind) {
    case BLOB_INTERPRETER:
        return leave_running_interpreted(walk);
    case BLOB_DISPATCH:
        leave_unfinished(walk, at_entry);
        walk->is_after_java_call = true;
        return true;
    case BLOB_STUB:
        return leave_leaf(walk, blob->range);
    default:
        return leave_running_compiled(walk, blob);
    }
}

void java_frames_walk(const Jvm *jvm, Blobs *blobs, Methods *methods, const Snapshot *snapshot,
                      JavaPlace anchor, LanguageStack *stack)
{
    Walk walk = {jvm, blobs, methods, snapshot, .stack = stack};
    stack->frames = g_array_new(false, false, sizeof(LanguageFrame));
    stack->bridges = g_array_new(false, false, sizeof(Bridge));
    /* An anchor without a program counter relies on a call, which may be yet to come. */
    if (!anchor.pc && snapshot->registers.values[REGISTER_SP] >= anchor.sp)
        anchor.pc = snapshot->registers.values[REGISTER_PC];
    if (anchor.sp)
        go_to_anchor(&walk, anchor);
    stack->end = anchor.sp || leave_running(&walk) ? walk_callers(&walk) : STACK_NO_UNWIND_INFO;
    /* Only a walk that ends well shows that its first step was right. */
    if (stack->end == STACK_BAD_FRAME && !anchor.sp) {
        guint own = 0;
        while (own < stack->frames->len &&
               g_array_index(stack->frames, LanguageFrame, own).anchor ==
                   snapshot->registers.values[REGISTER_SP])
            own++;
        bool is_compiled = is_in_method(&walk, snapshot->registers.values[REGISTER_PC]);
        g_array_set_size(stack->frames, is_compiled ? own : 0);
        g_array_set_size(stack->bridges, 0);
        stack->end = STACK_NO_UNWIND_INFO;
    }
}
