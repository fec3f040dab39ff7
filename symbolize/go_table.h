/* Names and lines from .gopclntab, which even a stripped Go program keeps. Go 1.18 and later. */
#pragma once

#include "symbolize/symbol_table.h"

typedef struct GoTable GoTable;

/* NULL without such a table. The caller calls g_free(). */
GoTable *go_table_new(const Module *module, const ElfFile *file);

bool go_table_find_function(const GoTable *table, uint64_t address, Symbol *symbol);

/* In inlined code, this is the line of the inlined function. */
bool go_table_find_line(const GoTable *table, uint64_t address, const char **file, unsigned *line);
