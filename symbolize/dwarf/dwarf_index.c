#include "symbolize/dwarf/dwarf_index.h"

#include "symbolize/dwarf/dwarf_file.h"
#include "symbolize/dwarf/dwarf_unit.h"

#include <dwarf.h>

static const char *const UNIT_SECTIONS[] = {
    ".debug_info", ".debug_abbrev", ".debug_str",      ".debug_str_offsets", ".debug_line_str",
    ".debug_line", ".debug_ranges", ".debug_rnglists", ".debug_addr",        ".debug_aranges",
    NULL,
};

struct DwarfIndex {
    const char *path;
    DwarfFile *file;
    DwarfFile *shared;
    LineSource lines;
    RangeIndex *ranges; /* values are offsets of the units' entries */
    bool has_all_ranges;
    GHashTable *units; /* the same offset -> DwarfUnit */
};

/* Linkers move the ranges of discarded functions to 0 or a little above. */
static uint64_t find_code_start(const ElfFile *file)
{
    uint64_t start = UINT64_MAX;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) && header.sh_addr)
            start = MIN(start, header.sh_addr);
    }
    return start;
}

static void add_listed_ranges(DwarfIndex *index)
{
    Dwarf_Aranges *list;
    size_t count;
    if (dwarf_getaranges(dwarf_file_handle(index->file), &list, &count) != 0)
        return;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Word size;
        Dwarf_Off unit;
        if (dwarf_getarangeinfo(dwarf_onearange(list, i), &start, &size, &unit) == 0 &&
            start >= index->lines.code_start)
            range_index_add(index->ranges, start, start + size, unit);
    }
    range_index_sort(index->ranges);
}

/* clang and Go leave their units out of .debug_aranges. */
static void add_unlisted_ranges(DwarfIndex *index)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < index->ranges->len; i++)
        g_hash_table_add(listed,
                         GSIZE_TO_POINTER(g_array_index(index->ranges, IndexedRange, i).value));

    Dwarf *dwarf = dwarf_file_handle(index->file);
    Dwarf_Die root;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf_get_units(dwarf, unit, &unit, NULL, &type, &root, NULL) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        Dwarf_Off offset = dwarf_dieoffset(&root);
        if (!g_hash_table_contains(listed, GSIZE_TO_POINTER(offset)))
            dwarf_entry_add_ranges(&root, index->lines.code_start, index->ranges, offset);
    }
    range_index_sort(index->ranges);
    index->has_all_ranges = true;
}

DwarfIndex *dwarf_index_new(const ElfFile *file, const ElfFile *shared)
{
    DwarfFile *dwarf = dwarf_file_new(file, UNIT_SECTIONS);
    if (dwarf && !dwarf_file_section(dwarf, ".debug_info"))
        g_clear_pointer(&dwarf, dwarf_file_free);
    if (!dwarf)
        return NULL;
    DwarfIndex *index = g_new0(DwarfIndex, 1);
    index->path = file->path;
    index->file = dwarf;
    index->shared = shared ? dwarf_file_new(shared, UNIT_SECTIONS) : NULL;
    if (index->shared)
        dwarf_setalt(dwarf_file_handle(dwarf), dwarf_file_handle(index->shared));
    index->lines = (LineSource){
        .lines = dwarf_file_section(dwarf, ".debug_line"),
        .line_strings = dwarf_file_section(dwarf, ".debug_line_str"),
        .strings = dwarf_file_section(dwarf, ".debug_str"),
        .code_start = find_code_start(file),
    };
    index->units = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)dwarf_unit_free);
    index->ranges = range_index_new();
    add_listed_ranges(index);
    return index;
}

void dwarf_index_free(DwarfIndex *index)
{
    g_hash_table_unref(index->units);
    g_array_unref(index->ranges);
    dwarf_file_free(index->file);
    g_clear_pointer(&index->shared, dwarf_file_free);
    g_free(index);
}

static DwarfUnit *load_unit(DwarfIndex *index, Dwarf_Off offset)
{
    DwarfUnit *unit = g_hash_table_lookup(index->units, GSIZE_TO_POINTER(offset));
    Dwarf_Die root;
    if (!unit && dwarf_offdie(dwarf_file_handle(index->file), offset, &root)) {
        unit = dwarf_unit_new(&root, &index->lines, index->path);
        g_hash_table_insert(index->units, GSIZE_TO_POINTER(offset), unit);
    }
    return unit;
}

bool dwarf_index_locate(DwarfIndex *index, uint64_t address, const char *holder, GArray *locations)
{
    if (!index->has_all_ranges && !range_index_find(index->ranges, address))
        add_unlisted_ranges(index);
    /* Every unit that had a copy of an inline function may claim the one that the linker kept,
     * which is the first. */
    Dwarf_Off first = UINT64_MAX;
    for (const IndexedRange *range = range_index_find(index->ranges, address); range;
         range = range_index_find_next(index->ranges, range, address))
        first = MIN(first, range->value);
    DwarfUnit *unit = first == UINT64_MAX ? NULL : load_unit(index, first);
    return unit && dwarf_unit_locate(unit, address, holder, locations);
}
