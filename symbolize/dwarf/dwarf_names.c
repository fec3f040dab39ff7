#include "symbolize/dwarf/dwarf_names.h"

#include "symbolize/demangle.h"

#include <dwarf.h>
#include <glib.h>

/* Real chains are a few entries long; garbled references can form a loop. */
enum {
    REFERENCES_MAX = 8,
    SCOPES_MAX = 32,
};

bool dwarf_names_follow(Dwarf_Die *entry, unsigned name, Dwarf_Die *referenced)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(entry, name, &attribute))
        return false;
    /* libdw 0.188 looks for these in the file that refers, and finds some other entry. */
    Dwarf_Word offset;
    if (attribute.form == DW_FORM_ref_sup4)
        attribute.form = DW_FORM_data4;
    else if (attribute.form == DW_FORM_ref_sup8)
        attribute.form = DW_FORM_data8;
    else
        return dwarf_formref_die(&attribute, referenced);
    return dwarf_formudata(&attribute, &offset) == 0 &&
           dwarf_offdie(dwarf_getalt(dwarf_cu_getdwarf(entry->cu)), offset, referenced);
}

static bool step_to_declaration(Dwarf_Die *entry)
{
    Dwarf_Die referenced;
    if (!dwarf_names_follow(entry, DW_AT_abstract_origin, &referenced) &&
        !dwarf_names_follow(entry, DW_AT_specification, &referenced))
        return false;
    *entry = referenced;
    return true;
}

/* The entry's own, or that of one which it completes. */
static const char *find_string(Dwarf_Die entry, unsigned name)
{
    Dwarf_Attribute attribute;
    for (int i = 0; !dwarf_attr(&entry, name, &attribute); i++) {
        if (i == REFERENCES_MAX || !step_to_declaration(&entry))
            return NULL;
    }
    return dwarf_formstring(&attribute);
}

static const char *find_mangled_name(Dwarf_Die *function)
{
    const char *name = find_string(*function, DW_AT_linkage_name);
    if (!name)
        name = find_string(*function, DW_AT_MIPS_linkage_name);
    /* In C this is an assembler label, such as glibc's __GI_ aliases. */
    return name && symbol_is_mangled(name) ? name : NULL;
}

/* Only the declaration lies inside its namespace or class. */
static Dwarf_Die find_declaration(Dwarf_Die entry)
{
    for (int i = 0; i < REFERENCES_MAX && step_to_declaration(&entry); i++) {
    }
    return entry;
}

/* Entries have no link to their parent, but lie in order: go down through the last child that
 * starts before the entry. Returns the number of scopes, outermost first. */
static size_t find_scopes(Dwarf_Die *entry, Dwarf_Die scopes[SCOPES_MAX])
{
    Dwarf_Die parent, child, next;
    if (!dwarf_diecu(entry, &parent, NULL, NULL))
        return 0;
    for (size_t count = 0; count < SCOPES_MAX && dwarf_child(&parent, &child) == 0; count++) {
        while (child.addr != entry->addr && dwarf_siblingof(&child, &next) == 0 &&
               next.addr <= entry->addr)
            child = next;
        if (child.addr == entry->addr)
            return count;
        scopes[count] = parent = child;
    }
    return 0;
}

static const char *name_scope(Dwarf_Die *scope, bool holds_call_operator)
{
    const char *name = find_string(*scope, DW_AT_name);
    switch (dwarf_tag(scope)) {
    case DW_TAG_namespace:
        return name ? name : "(anonymous namespace)";
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        if (name)
            return name;
        return holds_call_operator ? "{lambda}" : "{unnamed type}";
    default:
        return NULL;
    }
}

static char *describe(Dwarf_Die *function, int depth)
{
    const char *mangled = find_mangled_name(function);
    if (mangled)
        return symbol_demangle(mangled);
    const char *name = find_string(*function, DW_AT_name);
    if (!name)
        return NULL;

    Dwarf_Die declaration = find_declaration(*function), scopes[SCOPES_MAX];
    size_t count = find_scopes(&declaration, scopes);
    GString *qualified = g_string_new(name);
    for (size_t i = count; i-- > 0;) {
        bool is_function = dwarf_tag(&scopes[i]) == DW_TAG_subprogram;
        g_autofree char *scope = NULL;
        if (!is_function)
            scope = g_strdup(name_scope(&scopes[i], g_str_has_prefix(name, "operator()")));
        else if (depth < REFERENCES_MAX)
            scope = describe(&scopes[i], depth + 1);
        if (scope)
            g_string_prepend(g_string_prepend(qualified, "::"), scope);
        if (is_function) /* its name has the outer scopes */
            break;
    }
    return g_string_free(qualified, false);
}

char *dwarf_names_describe(Dwarf_Die *function)
{
    return describe(function, 0);
}
