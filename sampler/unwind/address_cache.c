#include "sampler/unwind/address_cache.h"

#include "profile/key.h"

#include <stdlib.h>

DEFINE_KEY(place, Place, is_return_address)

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

static void place_free(Place *place)
{
    free(place->rules);
    g_clear_pointer(&place->frames, g_array_unref);
    g_clear_pointer(&place->inferred_frames, g_array_unref);
    g_free(place);
}

Places *places_new(Symbolizer *symbolizer)
{
    Places *places = g_new0(Places, 1);
    places->symbolizer = symbolizer;
    places->tables = table_stepper_new();
    places->known =
        g_hash_table_new_full(place_hash, place_equal, (GDestroyNotify)place_free, NULL);
    return places;
}

void places_free(Places *places)
{
    g_hash_table_unref(places->known);
    table_stepper_free(places->tables);
    g_free(places);
}

/* Distributions strip the names of V8's builtins, which are its only code without unwind rules. */
static bool is_stripped_builtin(Places *places, Place *place)
{
    const char *name = module_name(place->module);
    return (g_str_equal(name, "node") || g_str_has_prefix(name, "libnode.") ||
            g_str_has_prefix(name, "libv8.")) &&
           !place_rules(places, place);
}

static Role find_role(Places *places, Place *place)
{
    Symbol symbol;
    if (code_is_signal_return(place->module, place->pc))
        return ROLE_SIGNAL_RETURN;
    if (place->is_return_address && !place->preceded &&
        code_is_context_end(place->module, place->pc))
        return ROLE_OUTERMOST;
    if (!symbolizer_find_function(places->symbolizer, place->module, place->address, &symbol))
        return is_stripped_builtin(places, place) ? ROLE_FRAME_POINTER : ROLE_PLAIN;
    g_autofree char *name = g_strdup(symbol.name);
    if (g_str_has_suffix(name, ".abi0"))
        name[strlen(name) - strlen(".abi0")] = '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(known_functions); i++) {
        if (name[0] == known_functions[i].pattern[0] &&
            g_pattern_match_simple(known_functions[i].pattern, name))
            return known_functions[i].role;
    }
    return ROLE_PLAIN;
}

Place *places_get(Places *places, const Module *module, uint64_t pc, bool is_return_address)
{
    Place wanted;
    wanted.module = module;
    wanted.pc = pc;
    wanted.is_return_address = is_return_address;
    Place *place = g_hash_table_lookup(places->known, &wanted);
    if (place)
        return place;
    place = g_new0(Place, 1);
    *place = (Place){.module = module, .pc = pc, .is_return_address = is_return_address};
    place->preceded = code_before(module, pc, &place->callee);
    /* A call may be its function's last instruction, and a return address then another's. */
    place->address = pc - is_return_address;
    place->role = find_role(places, place);
    if (place->role == ROLE_SIGNAL_RETURN || (place->role == ROLE_OUTERMOST && !place->preceded))
        place->address = pc;
    g_hash_table_add(places->known, place);
    return place;
}

Dwarf_Frame *place_rules(Places *places, Place *place)
{
    if (!place->has_rules)
        place->rules =
            symbolizer_find_frame_rules(places->symbolizer, place->module, place->address);
    place->has_rules = true;
    return place->rules;
}

bool places_find_function(Places *places, const Module *module, uint64_t address, Range *function)
{
    Symbol symbol;
    if (table_find_function(places->tables, module, address, function))
        return true;
    if (!symbolizer_find_function(places->symbolizer, module, address, &symbol))
        return false;
    *function = (Range){symbol.start, symbol.start + symbol.size};
    return true;
}

/* A cold part has an unwind entry of its own, but runs on the frame that its function made. */
static bool is_cold_part(Places *places, const Module *module, Range part)
{
    Dwarf_Op *ops;
    size_t count;
    Dwarf_Frame *rules = symbolizer_find_frame_rules(places->symbolizer, module, part.start);
    uint64_t sp = module_is_32_bit(module) ? DWARF_SP_32 : X86_SP;
    bool is_cold =
        rules && dwarf_frame_cfa(rules, &ops, &count) == 0 &&
        (count != 1 || ops[0].number != sp || ops[0].number2 != (uint64_t)code_word_size(module));
    free(rules);
    return is_cold;
}

void place_read_layouts(Places *places, Place *place)
{
    const Module *module = place->module;
    if (place->has_layouts)
        return;
    place->has_layouts = true;
    Range function;
    if (places_find_function(places, module, place->address, &function) &&
        (!is_cold_part(places, module, function) ||
         places_find_function(places, module, frame_layout_find_exit(module, function),
                              &function))) {
        place->function = function;
        place->from_entry =
            frame_layout_from_entry(module, function, place->pc, place->is_return_address);
    }
    place->from_return = frame_layout_from_return(module, place->pc);
}

bool place_may_call(Places *places, Place *caller, const Place *place)
{
    Range called;
    if (!caller->has_closed_callee && caller->preceded == PRECEDED_BY_CALL &&
        places_find_function(places, caller->module, caller->callee, &called) &&
        frame_layout_is_closed(caller->module, called))
        caller->closed_callee = called;
    caller->has_closed_callee = true;
    called = caller->closed_callee;
    return !called.end || (place->module == caller->module && place->address >= called.start &&
                           place->address < called.end);
}
