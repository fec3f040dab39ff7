/* Names and lines from .gopclntab, which even a stripped Go program keeps. Go 1.18 and later. */
#pragma once

#include "symbolize/symbol_table.h"

typedef struct GoTable GoTable;

/* NULL without such a table. The caller calls g_free(). */
GoTable *go_table_new(const Module *module, const ElfFile *file);

bool go_table_find_function(const GoTable *table, uint64_t address, Symbol *symbol);

/* Appends each SourceLocation, innermost first. The outermost is given `function`. */
bool go_table_locate(const GoTable *table, uint64_t address, const char *function,
                     GArray *locations);

typedef struct {
    Symbol function;
    uint32_t size; /* without what a call pushes */
    bool is_outermost;
    bool changes_stack; /* so `size` may not hold */
} GoFrame;

bool go_table_find_frame(const GoTable *table, uint64_t address, GoFrame *frame);

/* The function that a wrapper at `address` calls; or else `address`. */
uint64_t go_table_unwrap(const GoTable *table, uint64_t address);

typedef struct {
    unsigned version; /* 19 for Go 1.19; 0 if it is unknown */
    Range variables;  /* those that have pointers and start as zeros */
    Range types;      /* empty if this version's record cannot be read */
} GoProgram;

GoProgram go_table_describe(const GoTable *table);
