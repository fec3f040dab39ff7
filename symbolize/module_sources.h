/* Everything that can name a module's addresses, each part loaded on first use.
 *
 * A part that the module lacks is NULL. All parts live as long as the sources. */
#pragma once

#include "symbolize/debug_finder.h"
#include "symbolize/dwarf/dwarf_index.h"
#include "symbolize/go_table.h"

typedef struct ModuleSources ModuleSources;

/* NULL if the file has stopped being ELF since the module was made. */
ModuleSources *module_sources_new(const Module *module, DebugFinder *finder, bool wants_lines);
void module_sources_free(ModuleSources *sources);

const ElfFile *module_sources_file(const ModuleSources *sources);
bool module_sources_is_go(const ModuleSources *sources);

const SymbolTable *module_sources_symbols(ModuleSources *sources, SymbolKind kind); /* never NULL */
DwarfIndex *module_sources_dwarf(ModuleSources *sources);
const GoTable *module_sources_go_table(ModuleSources *sources);
Dwarf_CFI *module_sources_eh_frame(ModuleSources *sources);
Dwarf_CFI *module_sources_debug_frame(ModuleSources *sources);

ModuleNaming module_sources_describe(ModuleSources *sources);
