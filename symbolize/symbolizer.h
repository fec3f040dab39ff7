/* Names addresses of modules, loading symbols and debug information on first use.
 *
 * For one thread at a time, and never while the target is stopped: a call may take seconds.
 * Addresses are the file's own, as in module.h. Results live as long as the symbolizer, which
 * its modules must outlive. */
#pragma once

#include "symbolize/module.h"
#include "symbolize/symbol.h"

#include <elfutils/libdw.h>

typedef struct Symbolizer Symbolizer;

typedef struct {
    const char *const *debug_directories; /* NULL-terminated; NULL for the system's folder */
    bool debuginfod;                      /* allow downloads from DEBUGINFOD_URLS */
    bool omits_libc_lines;                /* they are slow to inflate, and never the site */
} SymbolizerOptions;

typedef struct {
    bool has_lines;
    const char *wanted_debug_file;   /* where a debug file would be found; NULL with lines */
    const char *rejected_debug_file; /* one that was found, but is another build's; or NULL */
} ModuleNaming;

Symbolizer *symbolizer_new(const SymbolizerOptions *options);
void symbolizer_free(Symbolizer *symbolizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbolizer, symbolizer_free)

/* Whether --debuginfod can work here. The error names the cause and the cure. */
bool symbolizer_check_debuginfod(GError **error);

/* Appends at least one SourceLocation: inlined functions, innermost first, then the function
 * that holds them. For a return address the caller subtracts one. Not cached per address. */
void symbolizer_locate(Symbolizer *symbolizer, const Module *module, uint64_t address,
                       GArray *locations);

/* The function, or the variable, whose symbol covers `address`. Never a neighbour. If there is
 * none, `symbol` is left as it is. */
bool symbolizer_find_function(Symbolizer *symbolizer, const Module *module, uint64_t address,
                              Symbol *symbol);
bool symbolizer_find_variable(Symbolizer *symbolizer, const Module *module, uint64_t address,
                              Symbol *symbol);

/* Also in the part that all stubs share, which has no name. */
bool symbolizer_is_in_plt(Symbolizer *symbolizer, const Module *module, uint64_t address);

/* The unwind rules at `address` from .eh_frame, with or without its header, or else from
 * .debug_frame, also in a debug file. NULL if there are none. The caller calls free(). */
Dwarf_Frame *symbolizer_find_frame_rules(Symbolizer *symbolizer, const Module *module,
                                         uint64_t address);

ModuleNaming symbolizer_describe(Symbolizer *symbolizer, const Module *module);
