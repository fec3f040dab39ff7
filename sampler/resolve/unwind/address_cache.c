#include "sampler/resolve/unwind/address_cache.h"

#include "profile/key.h"

DEFINE_KEY(facts, AddressFacts, is_return_address)

struct AddressCache {
    Symbolizer *symbolizer;
    GHashTable *known;
};

/* Runtimes whose hand-written functions do what no unwind rule describes. */
static const struct {
    const char *pattern;
    Role role;
} known_functions[] = {
    {"runtime.goexit", ROLE_OUTERMOST},
    {"runtime.mstart", ROLE_OUTERMOST},
    {"runtime.mcall", ROLE_OUTERMOST},
    {"runtime.rt0_go", ROLE_OUTERMOST},
    {"runtime.clone", ROLE_OUTERMOST},
    {"runtime.nanotime1", ROLE_GO_VDSO_CALL},
    {"time.now", ROLE_GO_VDSO_CALL},
    {"runtime.morestack", ROLE_GO_SWITCH},
    {"runtime.systemstack", ROLE_GO_SWITCH},
    {"runtime.asmcgocall", ROLE_GO_SWITCH},
    {"runtime.cgocallback", ROLE_GO_SWITCH},
    {"runtime.gogo", ROLE_GO_SWITCH},
    {"gogo", ROLE_GO_SWITCH},
    {"runtime.asyncPreempt", ROLE_GO_INJECTED},
    {"runtime.sigpanic", ROLE_GO_INJECTED},
    {"Builtins_*", ROLE_FRAME_POINTER},
};

static void facts_free(AddressFacts *facts)
{
    unwind_rule_clear(&facts->rule);
    g_free(facts->reading);
    g_clear_pointer(&facts->frames, g_array_unref);
    g_clear_pointer(&facts->inferred_frames, g_array_unref);
    g_clear_pointer(&facts->vague_frames, g_array_unref);
    g_clear_pointer(&facts->twins, g_ptr_array_unref);
    g_clear_pointer(&facts->jumps, g_array_unref);
    g_clear_pointer(&facts->imports, g_hash_table_unref);
    g_free(facts);
}

AddressCache *address_cache_new(Symbolizer *symbolizer)
{
    AddressCache *cache = g_new0(AddressCache, 1);
    cache->symbolizer = symbolizer;
    cache->known = g_hash_table_new_full(facts_hash, facts_equal, (GDestroyNotify)facts_free, NULL);
    return cache;
}

void address_cache_free(AddressCache *cache)
{
    g_hash_table_unref(cache->known);
    g_free(cache);
}

/* Distributions strip the names of V8's builtins, which are its only code without unwind rules. */
static bool is_stripped_builtin(const AddressFacts *facts)
{
    const char *name = module_name(facts->module);
    return facts->rule.outcome == STEP_NO_RULES &&
           (g_str_equal(name, "node") || g_str_has_prefix(name, "libnode.") ||
            g_str_has_prefix(name, "libv8."));
}

static Role find_function_role(const AddressFacts *facts)
{
    if (!facts->name)
        return is_stripped_builtin(facts) ? ROLE_FRAME_POINTER : ROLE_PLAIN;
    for (size_t i = 0; i < G_N_ELEMENTS(known_functions); i++) {
        if (facts->name[0] == known_functions[i].pattern[0] &&
            g_pattern_match_simple(known_functions[i].pattern, facts->name))
            return known_functions[i].role;
    }
    return ROLE_PLAIN;
}

static UnwindRule read_rule(Symbolizer *symbolizer, const Module *module, uint64_t address)
{
    return unwind_rule_read(symbolizer_find_frame_rules(symbolizer, module, address),
                            module_is_32_bit(module));
}

/* The rules that need mending begin only after the function's landing pad. */
static void mend_first_rule(Symbolizer *symbolizer, AddressFacts *facts)
{
    UnwindRule second = read_rule(symbolizer, facts->module, facts->address + sizeof(uint32_t));
    unwind_rule_clear(second.is_mended ? &facts->rule : &second);
    facts->rule = second.is_mended ? second : facts->rule;
}

static void look_up(Symbolizer *symbolizer, AddressFacts *facts, uint64_t address)
{
    Symbol symbol = {0};
    symbolizer_find_function(symbolizer, facts->module, address, &symbol);
    facts->address = address;
    facts->name = symbol.name;
    facts->extent = module_find_unwind_entry(facts->module, address);
    if (!facts->extent.end)
        facts->extent = (Range){symbol.start, symbol.start + symbol.size};
    facts->rule = read_rule(symbolizer, facts->module, address);
    if (!RULES_HOLD_EVERYWHERE && address == facts->extent.start)
        mend_first_rule(symbolizer, facts);
    facts->is_bare_stub = facts->rule.outcome == STEP_NO_RULES &&
                          symbolizer_is_in_plt(symbolizer, facts->module, address);
}

static void learn(Symbolizer *symbolizer, AddressFacts *facts)
{
    facts->preceded = code_before(facts->module, facts->pc, &facts->callee);
    bool was_never_called = facts->is_return_address && !facts->preceded;
    if (code_is_signal_return(facts->module, facts->pc))
        facts->role = ROLE_SIGNAL_RETURN;
    else if (was_never_called && code_is_context_end(facts->module, facts->pc))
        facts->role = ROLE_OUTERMOST;
    /* A call may be its function's last instruction, and a return address then another's. */
    look_up(symbolizer, facts, facts->pc - (facts->is_return_address && facts->role == ROLE_PLAIN));
    if (facts->role == ROLE_PLAIN)
        facts->role = find_function_role(facts);
    if (facts->role == ROLE_OUTERMOST && was_never_called)
        facts->address = facts->pc;
}

AddressFacts *address_cache_get(AddressCache *cache, const Module *module, uint64_t pc,
                                bool is_return_address)
{
    AddressFacts wanted = {.module = module, .pc = pc, .is_return_address = is_return_address};
    AddressFacts *facts = g_hash_table_lookup(cache->known, &wanted);
    if (!facts) {
        facts = g_memdup2(&wanted, sizeof wanted);
        learn(cache->symbolizer, facts);
        g_hash_table_add(cache->known, facts);
    }
    return facts;
}
