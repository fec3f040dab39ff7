/* Follows the stack pointer, and the jumps, through a function's instructions. */
#include "sampler/arch/arch.h"
#include "sampler/arch/x86_64/decode.h"

/* Bounds on one search; the largest functions of a database have 20,000 instructions. */
enum {
    MAX_INSTRUCTIONS = 100000,
    MAX_INSTRUCTIONS_AHEAD = 4000
};

/* An offset from the stack pointer, or from rbp, as they were where the search began. */
typedef struct {
    enum {
        FROM_NOTHING,
        FROM_SP,
        FROM_BP
    } base;
    int64_t offset;
} Offset;

typedef struct {
    uint64_t address;
    Offset sp;
    Offset bp;
    Offset saved_bp;     /* where the first rbp was pushed; or going forward, popped from */
    int64_t least_depth; /* the last known depth, once sp is unknown */
    unsigned calls;
} State;

typedef struct {
    const Module *module;
    GQueue paths;     /* of State */
    GHashTable *seen; /* address -> the stack pointer's offset there */
    bool dynamic;
    bool loops; /* to make its frame, as -fstack-clash-protection does for a large one */
} Search;

static void search_clear(Search *search)
{
    g_queue_clear_full(&search->paths, g_free);
    g_hash_table_unref(search->seen);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static Search search_begin(const Module *module, uint64_t address)
{
    Search search = {.module = module, .seen = g_hash_table_new(NULL, NULL)};
    State first = {.address = address, .sp = {FROM_SP, 0}, .bp = {FROM_BP, 0}};
    g_queue_push_tail(&search.paths, g_memdup2(&first, sizeof first));
    return search;
}

static void fork_path(Search *search, const State *state, uint64_t address, bool first)
{
    State *path = g_memdup2(state, sizeof *state);
    path->address = address;
    (first ? g_queue_push_head : g_queue_push_tail)(&search->paths, path);
}

/* False if the path has been here. Being here with another depth means a loop that allocates. */
static bool visit(Search *search, const State *state)
{
    void *address = GSIZE_TO_POINTER(state->address);
    void *offset = GSIZE_TO_POINTER(state->sp.offset);
    void *before;
    if (!g_hash_table_lookup_extended(search->seen, address, NULL, &before))
        return g_hash_table_insert(search->seen, address, offset);
    search->loops |= before != offset && state->calls == 0;
    return false;
}

static Offset moved(Offset from, int64_t by)
{
    return (Offset){from.base, from.offset + by};
}

static void execute(const Search *search, State *state, const Instruction *instruction)
{
    bool has_first_bp = state->bp.base == FROM_BP && state->bp.offset == 0;
    Operation operation = instruction->operation;
    if (operation == OP_LEAVE || operation == OP_SP_FROM_BP)
        state->sp = moved(state->bp, instruction->value);
    if (operation == OP_LEAVE || operation == OP_POP_BP) {
        state->saved_bp = state->sp;
        state->bp.base = FROM_NOTHING;
        state->sp.offset += module_word_size(search->module);
    } else if (operation == OP_MOVE_SP || operation == OP_PUSH_BP) {
        state->sp.offset += instruction->value;
        if (operation == OP_PUSH_BP && has_first_bp && !state->saved_bp.base)
            state->saved_bp = state->sp;
    } else if (operation == OP_BP_FROM_SP) {
        state->bp = moved(state->sp, instruction->value);
    } else if (operation == OP_CLOBBER_SP) {
        state->sp.base = FROM_NOTHING;
    } else if (operation == OP_CLOBBER_BP) {
        state->bp.base = FROM_NOTHING;
    }
    if (state->sp.base == FROM_SP)
        state->least_depth = -state->sp.offset;
    state->calls += operation == OP_CALL || operation == OP_CALL_INDIRECT;
    state->address += instruction->length;
}

static bool falls_through(Operation operation)
{
    return operation < OP_JUMP || operation == OP_BRANCH;
}

typedef struct {
    Range function;
    uint64_t address;
    bool is_return_address;
    State found;
    bool reached;
    State body; /* at a call or an indirect jump, with nothing pushed for it */
    bool has_body;
} Goal;

static void note_body(Goal *goal, const State *state, Operation operation)
{
    bool calls = operation == OP_CALL || operation == OP_CALL_INDIRECT;
    if ((calls || operation == OP_JUMP_INDIRECT) && state->least_depth > 0 &&
        (!goal->has_body || state->least_depth < goal->body.least_depth)) {
        goal->body = *state;
        goal->has_body = true;
    }
}

static void follow_from_entry(Search *search, Goal *goal, State *state)
{
    Instruction next;
    bool bounded = goal->function.end > goal->function.start;
    while (g_hash_table_size(search->seen) < MAX_INSTRUCTIONS && visit(search, state) &&
           instruction_at(search->module, state->address, &next)) {
        bool is_goal = goal->is_return_address ? state->address + next.length == goal->address
                                               : state->address == goal->address;
        if (is_goal && !goal->reached) {
            goal->found = *state;
            goal->reached = true;
        }
        search->dynamic |= next.operation == OP_CLOBBER_SP;
        note_body(goal, state, next.operation);
        execute(search, state, &next);
        uint64_t target = state->address + next.value;
        /* With nothing on the stack, a jump out of the function is a call. */
        if ((next.operation == OP_JUMP || next.operation == OP_BRANCH) &&
            (!bounded || range_contains(goal->function, target) || state->least_depth > 0))
            fork_path(search, state, target, false);
        if (!falls_through(next.operation) || (bounded && state->address == goal->function.end) ||
            (goal->reached && !range_contains(goal->function, state->address)))
            return;
    }
}

static void follow_all(Search *search, Goal *goal)
{
    for (State *state; (state = g_queue_pop_head(&search->paths)); g_free(state))
        follow_from_entry(search, goal, state);
}

/* A switch's cases and exception handlers are reached by no jump that we can follow. They run on
 * the frame as the prologue left it. */
static void follow_unreached(Search *search, Goal *goal)
{
    Instruction next;
    for (uint64_t at = goal->function.start;
         !goal->reached && goal->has_body && at < goal->function.end &&
         instruction_at(search->module, at, &next);
         at += next.length) {
        if (g_hash_table_contains(search->seen, GSIZE_TO_POINTER(at)))
            continue;
        State body = goal->body;
        body.calls = 1; /* padding leads into other code, at depths that prove nothing */
        fork_path(search, &body, at, false);
        follow_all(search, goal);
    }
}

FrameLayout frame_layout_from_entry(const Module *module, Range function, uint64_t address,
                                    bool is_return_address)
{
    g_auto(Search) search = search_begin(module, function.start);
    Goal goal = {.function = function, .address = address, .is_return_address = is_return_address};
    follow_all(&search, &goal);
    follow_unreached(&search, &goal);
    const State *state = &goal.found;
    if (!goal.reached || state->least_depth < 0)
        return (FrameLayout){.kind = LAYOUT_UNKNOWN};
    bool has_frame_pointer = state->bp.base == FROM_SP;
    bool fixed =
        state->sp.base == FROM_SP && !search.loops && !(search.dynamic && has_frame_pointer);
    bool saved = state->saved_bp.base == FROM_SP && -state->saved_bp.offset <= state->least_depth;
    return (FrameLayout){
        .kind = fixed ? LAYOUT_FIXED : LAYOUT_DYNAMIC,
        .depth = state->least_depth,
        .sets_frame_pointer = has_frame_pointer,
        .frame_pointer_depth = -state->bp.offset,
        .saves_frame_pointer = saved,
        .saved_depth = -state->saved_bp.offset,
    };
}

static FrameLayout layout_at_return(const State *state)
{
    bool from_sp = state->sp.base == FROM_SP;
    if (!state->sp.base || state->sp.offset < 0)
        return (FrameLayout){.kind = LAYOUT_UNKNOWN};
    return (FrameLayout){
        .kind = from_sp ? LAYOUT_FIXED : LAYOUT_DYNAMIC,
        .depth = from_sp ? state->sp.offset : 0,
        .sets_frame_pointer = !from_sp,
        .frame_pointer_depth = state->sp.offset,
        .passes_calls = state->calls > 0,
        .saves_frame_pointer = state->saved_bp.base == state->sp.base,
        .saved_depth = state->sp.offset - state->saved_bp.offset,
    };
}

/* Paths with the fewest calls come first: a call that never returns is followed by some other
 * function's code. */
FrameLayout frame_layout_from_return(const Module *module, uint64_t address)
{
    g_auto(Search) search = search_begin(module, address);
    while (search.paths.length && g_hash_table_size(search.seen) < MAX_INSTRUCTIONS_AHEAD) {
        g_autofree State *state = g_queue_pop_head(&search.paths);
        Instruction next;
        if (!visit(&search, state) || !instruction_at(module, state->address, &next))
            continue;
        if (next.operation == OP_RETURN)
            return layout_at_return(state);
        /* Only a prologue saves rbp. */
        if (next.operation == OP_PUSH_BP && state->calls)
            continue;
        execute(&search, state, &next);
        if (next.operation == OP_JUMP || next.operation == OP_BRANCH)
            fork_path(&search, state, state->address + next.value, true);
        if (falls_through(next.operation))
            fork_path(&search, state, state->address,
                      next.operation != OP_CALL && next.operation != OP_CALL_INDIRECT);
    }
    return (FrameLayout){.kind = LAYOUT_UNKNOWN};
}

/* The target of the next jump out of `part`, from `*at` on; or 0. */
static uint64_t find_next_exit(const Module *module, Range part, uint64_t *at)
{
    Instruction next;
    while (*at < part.end && instruction_at(module, *at, &next)) {
        *at += next.length;
        uint64_t target = *at + next.value;
        if ((next.operation == OP_JUMP || next.operation == OP_BRANCH) &&
            !range_contains(part, target))
            return target;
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
    Instruction next = {0};
    uint64_t at = function.start;
    for (; at < function.end && instruction_at(module, at, &next); at += next.length) {
        if (next.operation == OP_JUMP_INDIRECT)
            return false;
    }
    return at == function.end && !falls_through(next.operation) &&
           !code_find_exit(module, function);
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
