/* The names and lines of a process's code objects.
 *
 * Code is freed, and other code takes its address. So what is kept is checked in each pause. */
#pragma once

#include "sampler/runtimes/python/objects.h"

typedef struct {
    const char *name; /* these two are interned */
    const char *file;
    GArray *lines;
    uint32_t first_traceable; /* in bytes: before it, a frame is still being set up */
} Code;

typedef struct Codes Codes;

/* `code_type` is the address of PyCode_Type. */
Codes *codes_new(uint64_t code_type);
void codes_free(Codes *codes);

/* NULL if there is no code object. It lasts until the next call. */
const Code *codes_find(Codes *codes, const Heap *heap, uint64_t address, uint64_t pause);
