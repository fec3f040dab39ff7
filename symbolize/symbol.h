/* What an address can be named as. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name; /* demangled once it leaves the symbolizer */
    uint64_t start;
    uint64_t size;
} Symbol;

typedef struct {
    const char *function; /* demangled, without clone suffixes; NULL if no symbol covers it */
    const char *file;     /* NULL if unknown */
    unsigned line;        /* 0 if unknown */
    const char *language; /* "go", or NULL */
    bool is_glue;         /* the compiler made it, to pass on arguments */
} SourceLocation;
