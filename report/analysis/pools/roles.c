#include "report/analysis/pools/roles.h"

#include "report/analysis/groups.h"
#include "report/analysis/symbols.h"

/* One call tree for each command and name. */
typedef struct {
    const Selection *selection;
    Groups *calls;
    const Group **roots;  /* by thread id */
    const Group **trunks; /* by thread id; NULL without a complete stack */
    bool *branches;       /* by thread id: it was seen in calls beyond its trunk */
} Forest;

static bool is_main(const Catalog *catalog, uint32_t thread)
{
    return catalog_thread(catalog, thread)->tid == catalog_process_of(catalog, thread)->pid;
}

/* A call's order is above its caller's. */
static const Group *common_caller(const Group *first, const Group *second)
{
    while (first != second) {
        if (first->order > second->order)
            first = first->key.parent;
        else
            second = second->key.parent;
    }
    return first;
}

static void add_entry(Forest *forest, const Entry *entry)
{
    const Catalog *catalog = forest->selection->catalog;
    uint32_t thread = entry->cell->thread;
    if (!forest->roots[thread]) {
        GroupKey key = {.name = symbol_of_pool(catalog_thread(catalog, thread)->name),
                        .detail = catalog_process_of(catalog, thread)->command};
        forest->roots[thread] = groups_add(forest->calls, key, entry, NULL);
    }
    const Group *call = forest->roots[thread];
    if (entry->sample->end != STACK_COMPLETE)
        return;
    g_autoptr(GPtrArray) frames = catalog_frames(catalog, entry->sample->stack);
    FOR_EACH (const Frame, frame, frames) {
        /* Processes are not told apart by addresses, which would mean nothing to anyone. */
        if (!(frame->flags & FRAME_RUNTIME) && (frame->function || !is_main(catalog, thread)))
            call = groups_add(forest->calls, group_key_call(call, frame), entry, frame);
    }
    if (call == forest->roots[thread])
        return;
    const Group *trunk = forest->trunks[thread];
    forest->branches[thread] |= trunk && trunk != call;
    forest->trunks[thread] = trunk ? common_caller(trunk, call) : call;
}

/* A thread that lived briefly has a long trunk only because little was seen of it. */
static bool has_own_trunk(const Forest *forest, uint32_t thread)
{
    const Selection *selection = forest->selection;
    return forest->trunks[thread] && forest->trunks[thread] != forest->roots[thread] &&
           g_str_has_prefix(catalog_process_of(selection->catalog, thread)->command,
                            catalog_thread(selection->catalog, thread)->name) &&
           profile_thread(selection->profile, thread)->observed_ns >=
               selection->profile->total.wall_ns / 2;
}

/* The shortest branching trunk that the thread's own extends, or else its own, or else its entry
 * function. A main thread has none to speak of: it was only seen starting, or in main(). */
static const Group *find_call(const Forest *forest, const bool *ends_trunk, uint32_t thread)
{
    const Group *shortest = has_own_trunk(forest, thread) ? forest->trunks[thread] : NULL;
    const Group *entry = NULL;
    for (const Group *call = forest->trunks[thread]; call && call->key.parent;
         call = call->key.parent) {
        shortest = ends_trunk[call->order] ? call : shortest;
        entry = call;
    }
    return shortest ?: is_main(forest->selection->catalog, thread) ? NULL : entry;
}

static const Frame *find_frame(const Group *role, const guint *roles_below)
{
    const Frame *best = NULL;
    for (const Group *call = role; call->key.parent; call = call->key.parent) {
        const Frame *frame = group_example(call);
        if (!best || (roles_below[call->order] == 1 && (frame->function || !best->function)))
            best = frame;
    }
    return best;
}

static void assign_roles(const Forest *forest, Role *roles, uint32_t threads)
{
    guint count = forest->calls->all->len;
    g_autofree bool *ends_trunk = g_new0(bool, count);
    g_autofree bool *is_role = g_new0(bool, count);
    g_autofree guint *roles_below = g_new0(guint, count);
    g_autofree const Group **first_role = g_new0(const Group *, count);
    g_autofree const Group **calls = g_new0(const Group *, threads);
    for (uint32_t thread = 1; thread < threads; thread++) {
        if (has_own_trunk(forest, thread) && forest->branches[thread])
            ends_trunk[forest->trunks[thread]->order] = true;
    }
    for (uint32_t thread = 1; thread < threads; thread++) {
        const Group *role = calls[thread] = find_call(forest, ends_trunk, thread);
        if (!role || is_role[role->order])
            continue;
        is_role[role->order] = true;
        for (const Group *call = role; call; call = call->key.parent) {
            roles_below[call->order]++;
            first_role[call->order] = first_role[call->order] ? first_role[call->order] : role;
        }
    }
    for (uint32_t thread = 1; thread < threads; thread++) {
        const Group *root = forest->roots[thread];
        if (!root)
            continue;
        /* With no stack to go by, it joins the others of its name if they have one role. */
        const Group *role = calls[thread]                   ? calls[thread]
                            : roles_below[root->order] == 1 ? first_role[root->order]
                                                            : root;
        roles[thread] = (Role){role->order + 1, find_frame(role, roles_below)};
    }
}

Role *roles_find(const Selection *selection)
{
    uint32_t threads = catalog_count(selection->catalog, TABLE_THREADS) + 1;
    g_autoptr(Groups) calls = groups_new();
    g_autofree const Group **roots = g_new0(const Group *, threads);
    g_autofree const Group **trunks = g_new0(const Group *, threads);
    g_autofree bool *branches = g_new0(bool, threads);
    Forest forest = {selection, calls, roots, trunks, branches};
    FOR_EACH_VALUE (const Entry, entry, selection->entries)
        add_entry(&forest, entry);
    Role *roles = g_new0(Role, threads);
    assign_roles(&forest, roles, threads);
    return roles;
}
