/* Reads .dynsym as the loader does, through PT_DYNAMIC, which works without section headers. */
#pragma once

#include "symbolize/module.h"

#include <gelf.h>

typedef struct {
    Cursor symbols;
    Cursor names;
    bool is_32_bit;
} DynamicSymbols;

DynamicSymbols dynamic_symbols_locate(const Module *module);

/* One past the last exported symbol. */
size_t dynamic_symbols_count(const Module *module);

bool dynamic_symbols_get(const DynamicSymbols *table, size_t index, GElf_Sym *symbol);
const char *dynamic_symbols_name(const DynamicSymbols *table, const GElf_Sym *symbol); /* or NULL */
