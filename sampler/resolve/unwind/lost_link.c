#include "sampler/resolve/unwind/lost_link.h"

#include "profile/lists.h"
#include "sampler/resolve/unwind/call_sites.h"
#include "sampler/resolve/unwind/infer_step.h"
#include "symbolize/exports.h"

enum {
    CHECKED_FRAMES = 32
};

typedef struct {
    CallSite site;
    uint64_t returns_to;
    uint64_t frame_end;
    bool is_named;     /* by the call before `returns_to` */
    bool was_searched; /* for, as its frame has no fixed size */
} Candidate;

static StepResult step_out(AddressCache *cache, AddressFacts *facts, Step *step, bool *was_searched)
{
    StepResult result = unwind_rule_step(&facts->rule, step);
    if (result != STEP_NO_RULES && result != STEP_NEEDS_FRAME_POINTER)
        return result;
    Inference inference = infer_step(cache, facts, step);
    *was_searched = inference == INFERRED_BY_SEARCH;
    return inference && registers_know(&step->caller, REGISTER_PC) ? STEP_DONE : result;
}

/* What the call before `caller` enters, past a stub for a function of that module; or NULL. */
static const AddressFacts *find_entered(AddressCache *cache, const AddressFacts *caller,
                                        const AddressFacts *site)
{
    if (caller->preceded != PRECEDED_BY_CALL)
        return NULL;
    const AddressFacts *called = address_cache_get(cache, caller->module, caller->callee, false);
    if (!called->name || !g_str_has_suffix(called->name, "@plt"))
        return called;
    g_autofree char *name = g_strndup(called->name, strlen(called->name) - strlen("@plt"));
    uint64_t entry =
        g_strcmp0(name, site->name) == 0 ? site->extent.start : exports_find(site->module, name);
    return entry ? address_cache_get(cache, site->module, entry, false) : called;
}

static bool is_named_by(const AddressFacts *entered, const AddressFacts *site)
{
    if (!entered || entered->module != site->module)
        return false;
    if (!site->extent.end)
        return frame_layout_from_entry(site->module, (Range){entered->pc, entered->pc}, site->pc,
                                       true)
                   .kind == LAYOUT_FIXED;
    return entered->pc == site->extent.start ||
           code_jumps_to(site->module, entered->extent, site->extent.start);
}

/* Frames of all sizes can have their return address at the same depth, and old ones lie in memory
 * that later frames never wrote. Further out, such a chain has a call of another function. */
static bool leads_on(AddressCache *cache, AddressFacts *callee, Step step)
{
    for (int i = 0; i < CHECKED_FRAMES; i++) {
        uint64_t pc = step.caller.values[REGISTER_PC];
        AddressFacts *caller = infer_return_facts(cache, &step, pc);
        if (!caller)
            return infer_is_generated(&step, pc);
        if (caller->role != ROLE_PLAIN)
            break;
        if (!infer_may_call(cache, caller, callee))
            return false;
        step.registers = step.caller;
        if (step_out(cache, caller, &step, &(bool){false}) != STEP_DONE)
            break;
        callee = caller;
    }
    return true;
}

static bool try_site(AddressCache *cache, const Step *leaf, Candidate *candidate)
{
    AddressFacts *site = candidate->site.facts;
    Step step = {.snapshot = leaf->snapshot, .registers = leaf->caller};
    if (step_out(cache, site, &step, &candidate->was_searched) != STEP_DONE ||
        !leads_on(cache, site, step))
        return false;
    candidate->returns_to = step.caller.values[REGISTER_PC];
    candidate->frame_end = step.caller.values[REGISTER_SP];
    const AddressFacts *caller = infer_return_facts(cache, &step, candidate->returns_to);
    candidate->is_named = caller && is_named_by(find_entered(cache, caller, site), site);
    return true;
}

static bool is_in_same_frame(const Candidate *one, const Candidate *other)
{
    return one->site.facts->module == other->site.facts->module &&
           one->site.facts->extent.start == other->site.facts->extent.start &&
           one->returns_to == other->returns_to && one->frame_end == other->frame_end;
}

LinkSearch lost_link_find(AddressCache *cache, AddressFacts *leaf, uint64_t bias, Step *step)
{
    g_autoptr(GArray) sites = g_array_new(false, false, sizeof(CallSite));
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(Candidate));
    /* A function that makes no system call may well be called through a pointer. */
    bool knows_all = call_sites_list(cache, step->snapshot->mappings, leaf, bias, sites) &&
                     step->snapshot->after_call;
    Candidate best = {0};
    FOR_EACH_VALUE (const CallSite, site, sites) {
        Candidate candidate = {.site = *site};
        if (!try_site(cache, step, &candidate))
            continue;
        g_array_append_val(candidates, candidate);
        best = best.is_named ? best : candidate;
    }
    /* Behind an indirect call, a function is proved only by ruling out all the others. */
    if (!best.is_named &&
        !(best.site.facts && knows_all && !best.was_searched && best.site.facts->extent.end))
        return LINK_LOST;
    g_autoptr(GPtrArray) twins = g_ptr_array_new();
    FOR_EACH_VALUE (const Candidate, each, candidates) {
        if (best.is_named && !each->is_named &&
            (each->returns_to == best.returns_to || each->was_searched))
            continue;
        if (!is_in_same_frame(each, &best))
            return LINK_LOST;
        g_ptr_array_add(twins, each->site.facts);
    }
    step_return_to(step, best.site.bias + best.site.facts->pc);
    if (twins->len == 1)
        return LINK_FOUND;
    best.site.facts->twins = best.site.facts->twins ?: g_steal_pointer(&twins);
    return LINK_IN_FUNCTION;
}
