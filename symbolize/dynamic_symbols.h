/* Reads .dynsym as the loader does, through PT_DYNAMIC, which works without section headers. */
#pragma once

#include "symbolize/elf_file.h"
#include "symbolize/module.h"

/* The table, which lives as long as the module's own `file`, or NULL; and the names in it. */
Elf_Data *dynamic_symbols_read(const Module *module, const ElfFile *file, Cursor *names);
