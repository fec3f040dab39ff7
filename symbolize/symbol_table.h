/* A module's ELF symbols of one kind, merged from several tables and sorted by address. */
#pragma once

#include "symbolize/elf_file.h"
#include "symbolize/module.h"
#include "symbolize/symbol.h"

typedef struct SymbolTable SymbolTable;

typedef enum {
    SYMBOLS_OF_FUNCTIONS,
    SYMBOLS_OF_VARIABLES,
} SymbolKind;

/* Reads the module's exported symbols, and .symtab of each of `files`, where NULL is skipped.
 * The first is its own file. All must outlive the table. */
SymbolTable *symbol_table_new(SymbolKind kind, const Module *module, const ElfFile *const *files,
                              size_t file_count);
void symbol_table_free(SymbolTable *table);

/* The symbol that covers `address`, under its most public name. */
bool symbol_table_find(const SymbolTable *table, uint64_t address, Symbol *symbol);
