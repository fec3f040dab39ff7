/* Finds the separate debug files of a module, and accepts only those of the same build. */
#pragma once

#include "symbolize/elf_file.h"
#include "symbolize/module.h"

typedef struct DebugFinder DebugFinder;

/* `directories` is NULL-terminated, or NULL for the system's. */
DebugFinder *debug_finder_new(const char *const *directories, bool wants_debuginfod);
void debug_finder_free(DebugFinder *finder);

/* `own` is the module's file. A file with DWARF is preferred to one with symbols only. The path
 * of the first file from another build is stored in `rejected`, unless that is already set. */
ElfFile *debug_finder_find(DebugFinder *finder, const Module *module, const ElfFile *own,
                           char **rejected);

/* The file into which dwz moved what `debug_file` shares with others, or NULL. */
ElfFile *debug_finder_find_shared(DebugFinder *finder, const Module *module,
                                  const ElfFile *debug_file, char **rejected);

/* A path, which the caller frees, at which the module's debug file would be found; or NULL. */
char *debug_finder_suggest(const DebugFinder *finder, const Module *module, const ElfFile *own);
