/* The functions, inlined calls and lines of one compilation unit. */
#pragma once

#include "symbolize/dwarf/line_table.h"
#include "symbolize/range_index.h"
#include "symbolize/symbol.h"

#include <elfutils/libdw.h>

typedef struct DwarfUnit DwarfUnit;

/* `root` is the unit's entry; for split DWARF, its skeleton's. `path` is that of its file. */
DwarfUnit *dwarf_unit_new(Dwarf_Die *root, const LineSource *source, const char *path);
void dwarf_unit_free(DwarfUnit *unit);

/* Appends locations as symbolizer_locate() does, or nothing if the unit has none there.
 * `holder` names the function that is not inlined, or is NULL for DWARF's name. */
bool dwarf_unit_locate(DwarfUnit *unit, uint64_t address, const char *holder, GArray *locations);

/* Adds the entry's ranges that start at or after `code_start`. */
void dwarf_entry_add_ranges(Dwarf_Die *entry, uint64_t code_start, RangeIndex *index,
                            uint64_t value);
