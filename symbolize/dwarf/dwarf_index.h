/* Finds the DWARF unit for an address, and reads only the units that are asked for. */
#pragma once

#include "symbolize/elf_file.h"
#include "symbolize/symbol.h"

typedef struct DwarfIndex DwarfIndex;

/* `shared` is dwz's file, or NULL. Both must outlive the index. NULL without usable DWARF. */
DwarfIndex *dwarf_index_new(const ElfFile *file, const ElfFile *shared);
void dwarf_index_free(DwarfIndex *index);

/* See dwarf_unit_locate(). */
bool dwarf_index_locate(DwarfIndex *index, uint64_t address, const char *holder, GArray *locations);
