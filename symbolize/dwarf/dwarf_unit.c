#include "symbolize/dwarf/dwarf_unit.h"

#include "symbolize/dwarf/dwarf_names.h"
#include "symbolize/file_mapping.h"

#include <dwarf.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Keeps a garbled tree from overflowing the stack. */
enum {
    NESTING_MAX = 512
};

struct DwarfUnit {
    Dwarf *dwarf; /* the .dwo file's, for a split unit */
    MappingGuard *split_guard;
    uint64_t code_start;
    RangeIndex *functions; /* values are offsets of entries */
    LineTable *lines;
    GHashTable *names; /* an entry's address in memory -> its name, or NULL */
};

void dwarf_entry_add_ranges(Dwarf_Die *entry, uint64_t code_start, RangeIndex *index,
                            uint64_t value)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0;)
        if (start >= code_start)
            range_index_add(index, start, end, value);
}

static const char *read_string(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(entry, name, &attribute));
}

static uint64_t read_number(Dwarf_Die *entry, unsigned name, uint64_t absent)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : absent;
}

/* gcc puts the code of lambdas and local classes inside the function that declares them. */
static bool may_hold_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_subprogram ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_union_type ||
           tag == DW_TAG_enumeration_type;
}

/* Walks only ever move forward, whatever a garbled sibling link says. */
static bool advance_to(Dwarf_Die *entry, Dwarf_Off *reached)
{
    Dwarf_Off offset = dwarf_dieoffset(entry);
    if (offset <= *reached)
        return false;
    *reached = offset;
    return true;
}

static void index_functions(DwarfUnit *unit, Dwarf_Die *parent, Dwarf_Off *reached, int depth)
{
    Dwarf_Die entry;
    if (depth > NESTING_MAX || dwarf_child(parent, &entry) != 0)
        return;
    while (advance_to(&entry, reached)) {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_subprogram)
            dwarf_entry_add_ranges(&entry, unit->code_start, unit->functions, *reached);
        if (may_hold_functions(tag))
            index_functions(unit, &entry, reached, depth + 1);
        if (dwarf_siblingof(&entry, &entry) != 0)
            break;
    }
}

static bool is_special_file(const char *base, const char *directory, const char *name)
{
    g_autofree char *absolute_directory = g_canonicalize_filename(directory, base);
    g_autofree char *path = g_path_is_absolute(name)
                                ? g_strdup(name)
                                : g_build_filename(absolute_directory, name, NULL);
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/* libdw opens the .dwo file itself, in one of two places, and would hang on a FIFO. */
static bool is_split_file_safe(Dwarf_Die *skeleton, const char *path)
{
    const char *name = read_string(skeleton, DW_AT_dwo_name);
    if (!name)
        name = read_string(skeleton, DW_AT_GNU_dwo_name);
    const char *directory = read_string(skeleton, DW_AT_comp_dir);
    g_autofree char *resolved = realpath(path, NULL);
    g_autofree char *beside = g_path_get_dirname(resolved ? resolved : "/");
    return name && !is_special_file(beside, ".", name) &&
           !(directory && is_special_file(beside, directory, name));
}

/* The entry under which the functions are. Without its .dwo file, a skeleton still has lines. */
static Dwarf_Die find_tree(DwarfUnit *unit, Dwarf_Die *root, const char *path)
{
    uint8_t type;
    Dwarf_Die split;
    if (dwarf_cu_info(root->cu, NULL, &type, NULL, NULL, NULL, NULL, NULL) != 0 ||
        type != DW_UT_skeleton || !is_split_file_safe(root, path) ||
        dwarf_cu_info(root->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) != 0 || !split.cu)
        return *root;
    size_t size;
    const char *mapping = elf_rawfile(dwarf_getelf(dwarf_cu_getdwarf(split.cu)), &size);
    if (mapping)
        unit->split_guard = mapping_guard_new(mapping, size);
    return split;
}

DwarfUnit *dwarf_unit_new(Dwarf_Die *root, const LineSource *source, const char *path)
{
    DwarfUnit *unit = g_new0(DwarfUnit, 1);
    unit->code_start = source->code_start;
    unit->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    unit->lines = line_table_new(source, read_number(root, DW_AT_stmt_list, UINT64_MAX),
                                 read_string(root, DW_AT_comp_dir));
    Dwarf_Die tree = find_tree(unit, root, path);
    unit->dwarf = dwarf_cu_getdwarf(tree.cu);
    unit->functions = range_index_new();
    Dwarf_Off reached = 0;
    index_functions(unit, &tree, &reached, 0);
    range_index_sort(unit->functions);
    return unit;
}

void dwarf_unit_free(DwarfUnit *unit)
{
    g_clear_pointer(&unit->split_guard, mapping_guard_free);
    g_array_unref(unit->functions);
    line_table_free(unit->lines);
    g_hash_table_unref(unit->names);
    g_free(unit);
}

static const char *name_function(DwarfUnit *unit, Dwarf_Die *entry)
{
    /* All inlined copies of a function share its name. */
    Dwarf_Die origin;
    if (dwarf_names_follow(entry, DW_AT_abstract_origin, &origin))
        entry = &origin;
    void *name;
    if (!g_hash_table_lookup_extended(unit->names, entry->addr, NULL, &name)) {
        name = dwarf_names_describe(entry);
        g_hash_table_insert(unit->names, entry->addr, name);
    }
    return name;
}

/* Appends the inlined calls under `parent` that cover `address`, outermost first. */
static bool find_inlined_calls(Dwarf_Die *parent, uint64_t address, GArray *calls,
                               Dwarf_Off *reached, int depth)
{
    Dwarf_Die entry;
    if (depth > NESTING_MAX || dwarf_child(parent, &entry) != 0)
        return false;
    while (advance_to(&entry, reached)) {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&entry, address) > 0) {
            g_array_append_val(calls, entry);
            find_inlined_calls(&entry, address, calls, reached, depth + 1);
            return true;
        }
        /* A block's own ranges may be missing, or leave out those of its calls. */
        if ((tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
            find_inlined_calls(&entry, address, calls, reached, depth + 1))
            return true;
        if (dwarf_siblingof(&entry, &entry) != 0)
            break;
    }
    return false;
}

/* Appends a location for each inlined call. `location` moves out to the outermost call's site. */
static void append_inlined(DwarfUnit *unit, Dwarf_Die *function, uint64_t address,
                           SourceLocation *location, GArray *locations)
{
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(Dwarf_Die));
    Dwarf_Off reached = 0;
    find_inlined_calls(function, address, calls, &reached, 0);
    for (unsigned i = calls->len; i-- > 0;) {
        Dwarf_Die *call = &g_array_index(calls, Dwarf_Die, i);
        location->function = name_function(unit, call);
        if (location->function) /* its name may be in a dwz file that is missing */
            g_array_append_val(locations, *location);
        location->file =
            line_table_path(unit->lines, read_number(call, DW_AT_call_file, UINT64_MAX));
        location->line = (unsigned)read_number(call, DW_AT_call_line, 0);
    }
}

bool dwarf_unit_locate(DwarfUnit *unit, uint64_t address, const char *holder, GArray *locations)
{
    SourceLocation location = {0};
    uint64_t file;
    bool has_line = line_table_find(unit->lines, address, &file, &location.line);
    if (has_line)
        location.file = line_table_path(unit->lines, file);

    const IndexedRange *range = range_index_find(unit->functions, address);
    Dwarf_Die function;
    if (range && dwarf_offdie(unit->dwarf, range->value, &function)) {
        append_inlined(unit, &function, address, &location, locations);
        if (!holder)
            holder = name_function(unit, &function);
    } else if (!has_line) {
        return false;
    }
    location.function = holder;
    g_array_append_val(locations, location);
    return true;
}
