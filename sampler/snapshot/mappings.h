/* A process's code and stacks at one time. They never change, so snapshots share them. */
#pragma once

#include "symbolize/module.h"

typedef struct {
    uint64_t address;
    size_t size;
} MemoryRange;

typedef struct {
    Range range;
    const Module *module; /* NULL for generated code, or a file that cannot be read */
    uint64_t bias;        /* an address here, minus the module's own for it */
    char *path;           /* NULL for generated code */
} CodeRegion;

#define SQLITE_LIBRARY "/libsqlite3"

typedef struct {
    GArray *code;   /* of CodeRegion, in order */
    GArray *stacks; /* of Range, in order: the main stack, and memory just above a guard page */
    uint64_t code_kb;
    bool is_32_bit;
    bool has_go;
    bool has_sqlite;
    bool checks_leaks; /* with LeakSanitizer */
    bool calls_ptrace;
    bool is_partial; /* some file could not be identified, for now */
    bool swaps_code; /* the process has been seen to unload code, and may do so at any moment */
    int64_t unproven_until_ns; /* before then, it has been watched too briefly to say it does not */

    GArray *fingerprint_ranges; /* of MemoryRange */
    GByteArray *fingerprints;
} Mappings;

/* Empty, with one reference. */
Mappings *mappings_new(void);
Mappings *mappings_ref(Mappings *mappings);
void mappings_unref(Mappings *mappings);

bool mappings_have_same_files(const Mappings *one, const Mappings *other);

/* Whether a stack that was copied between the two readings can be named with `newer`: all files'
 * code in `older` is still there, and none is likely to have come and gone. */
bool mappings_extend(const Mappings *newer, const Mappings *older);

const CodeRegion *mappings_find_code(const Mappings *mappings, uint64_t address);
const Range *mappings_find_stack(const Mappings *mappings, uint64_t address);

/* The code of the module whose variables include `address`. */
const CodeRegion *mappings_find_owner(const Mappings *mappings, uint64_t address);

/* In a sorted array whose elements begin as a Range does. */
const void *ranges_find(const GArray *ranges, uint64_t address);
