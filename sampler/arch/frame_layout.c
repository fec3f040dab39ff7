/* Follows the stack pointer, and the jumps, through a function's instructions. */
#include "sampler/arch/frame_state.h"

/* Bounds on one search; the largest functions of a database have 20,000 instructions. */
enum {
    MAX_INSTRUCTIONS = 100000,
    MAX_INSTRUCTIONS_AHEAD = 4000
};

typedef struct {
    const Module *module;
    GQueue paths;     /* of FrameState */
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
    FrameState first = frame_state_begin(address);
    g_queue_push_tail(&search.paths, g_memdup2(&first, sizeof first));
    return search;
}

static void fork_path(Search *search, const FrameState *state, uint64_t address, bool first)
{
    FrameState *path = g_memdup2(state, sizeof *state);
    path->address = address;
    (first ? g_queue_push_head : g_queue_push_tail)(&search->paths, path);
}

/* False if the path has been here. Being here with another depth means a loop that allocates. */
static bool visit(Search *search, const FrameState *state)
{
    void *address = GSIZE_TO_POINTER(state->address);
    void *offset = GSIZE_TO_POINTER(state->registers[REGISTER_SP].offset);
    void *before;
    if (!g_hash_table_lookup_extended(search->seen, address, NULL, &before))
        return g_hash_table_insert(search->seen, address, offset);
    search->loops |= before != offset && state->calls == 0;
    return false;
}

static bool execute(const Search *search, FrameState *state, Move *move)
{
    return frame_state_step(state, module_cursor(search->module, state->address),
                            module_word_size(search->module), move);
}

typedef struct {
    Range function;
    uint64_t address;
    bool is_return_address;
    FrameState found;
    bool reached;
    FrameState body; /* at a call or an indirect jump, with nothing pushed for it */
    bool has_body;
} Goal;

static void note_body(Goal *goal, const FrameState *state, const Move *move)
{
    if ((move_calls(move) || move->flow == FLOW_JUMP_INDIRECT) && state->least_depth > 0 &&
        (!goal->has_body || state->least_depth < goal->body.least_depth)) {
        goal->body = *state;
        goal->has_body = true;
    }
}

static void follow_from_entry(Search *search, Goal *goal, FrameState *state)
{
    Move next;
    bool bounded = goal->function.end > goal->function.start;
    while (g_hash_table_size(search->seen) < MAX_INSTRUCTIONS && visit(search, state) &&
           move_at(search->module, state->address, &next)) {
        bool is_goal = goal->is_return_address ? state->address + next.length == goal->address
                                               : state->address == goal->address;
        if (is_goal && !goal->reached) {
            goal->found = *state;
            goal->reached = true;
        }
        note_body(goal, state, &next);
        execute(search, state, &next);
        search->dynamic |= next.loses_sp;
        /* With nothing on the stack, a jump out of the function is a call. */
        if (move_jumps(&next) &&
            (!bounded || range_contains(goal->function, next.target) || state->least_depth > 0))
            fork_path(search, state, next.target, false);
        if (!move_falls_through(&next) || (bounded && state->address == goal->function.end) ||
            (goal->reached && !range_contains(goal->function, state->address)))
            return;
    }
}

static void follow_all(Search *search, Goal *goal)
{
    for (FrameState *state; (state = g_queue_pop_head(&search->paths)); g_free(state))
        follow_from_entry(search, goal, state);
}

/* A switch's cases and exception handlers are reached by no jump that we can follow. They run on
 * the frame as the prologue left it. */
static void follow_unreached(Search *search, Goal *goal)
{
    Move next;
    for (uint64_t at = goal->function.start;
         !goal->reached && goal->has_body && at < goal->function.end &&
         move_at(search->module, at, &next);
         at += next.length) {
        if (g_hash_table_contains(search->seen, GSIZE_TO_POINTER(at)))
            continue;
        FrameState body = goal->body;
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
    if (!goal.reached)
        return (FrameLayout){.kind = LAYOUT_UNKNOWN};
    FrameLayout layout = frame_state_layout(&goal.found, module_word_size(module));
    bool varies = search.loops || (search.dynamic && layout.sets_frame_pointer);
    if (layout.kind == LAYOUT_FIXED && varies)
        layout.kind = layout.is_in_register ? LAYOUT_UNKNOWN : LAYOUT_DYNAMIC;
    return layout;
}

/* Paths with the fewest calls come first: a call that never returns is followed by some other
 * function's code. */
FrameLayout frame_layout_from_return(const Module *module, uint64_t address)
{
    g_auto(Search) search = search_begin(module, address);
    while (search.paths.length && g_hash_table_size(search.seen) < MAX_INSTRUCTIONS_AHEAD) {
        g_autofree FrameState *state = g_queue_pop_head(&search.paths);
        Move next;
        if (!visit(&search, state) || !execute(&search, state, &next) ||
            (next.is_prologue && state->calls))
            continue;
        if (next.flow == FLOW_RETURN)
            return frame_state_layout_at_return(state, module_word_size(module));
        if (move_jumps(&next))
            fork_path(&search, state, next.target, true);
        if (move_falls_through(&next))
            fork_path(&search, state, state->address, !move_calls(&next));
    }
    return (FrameLayout){.kind = LAYOUT_UNKNOWN};
}
