/* Tells which function a PLT stub leads to. */
#pragma once

#include "symbolize/symbol_table.h"

bool plt_contains(const ElfFile *file, uint64_t address);

/* Gives the extent of the stub at `address`, and its target's name. `file` is the module's own. */
bool plt_find_stub(const Module *module, const ElfFile *file, const SymbolTable *functions,
                   uint64_t address, Symbol *stub);

/* Appends, as uint64_t, the addresses of the module's stubs for a function that `exporter` has.
 * True if the module also takes that function's address. */
bool plt_list_stubs(const Module *module, const Module *exporter, uint64_t function, GArray *stubs);
