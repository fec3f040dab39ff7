/* Shows libdw chosen sections of a file.
 *
 * Given the whole file, libdw inflates every debug section at once, and follows a dwz link
 * without checking the build id. So it gets a made-up ELF file that holds only what is needed. */
#pragma once

#include "symbolize/elf_file.h"

#include <elfutils/libdw.h>

typedef struct DwarfFile DwarfFile;

/* `sections` is NULL-terminated. NULL if libdw finds nothing to use in them. */
DwarfFile *dwarf_file_new(const ElfFile *file, const char *const *sections);
void dwarf_file_free(DwarfFile *file);

Dwarf *dwarf_file_handle(const DwarfFile *file);

/* One of the chosen sections, or NULL. */
GBytes *dwarf_file_section(const DwarfFile *file, const char *name);
