/* The sections of an ELF file: a module's own, or a debug file's. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

typedef struct {
    GBytes *bytes;
    Elf *elf;
    char *path; /* as reached from here */
} ElfFile;

/* NULL unless this is little-endian ELF. */
ElfFile *elf_file_new(GBytes *bytes, const char *path);
/* `root` is NULL for our own. NULL also if there is no such regular file. */
ElfFile *elf_file_open(const char *root, const char *path);
void elf_file_free(ElfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)

/* The build id in lower-case hex, which the caller frees; or NULL. */
char *elf_file_build_id(const ElfFile *file);
char *build_id_format(const void *bytes, size_t size);

/* Sections without contents in this file count as absent. */
Elf_Scn *elf_file_find_section(const ElfFile *file, const char *name, GElf_Shdr *header);
bool elf_file_has_section(const ElfFile *file, const char *name);

/* Symbols or relocations, for the gelf_get functions; or NULL, upon which those fail. */
Elf_Data *elf_file_read_table(const ElfFile *file, const char *name, GElf_Shdr *header);

/* What the loader does to the word at the address `slot`. */
bool elf_file_find_relocation(const ElfFile *file, uint64_t slot, GElf_Rela *relocation);

/* The contents, inflated if need be; or NULL. ".debug_x" also finds the older ".zdebug_x". */
GBytes *elf_file_read_section(const ElfFile *file, const char *name);

/* The symbols-only file packed into .gnu_debugdata, or NULL. */
ElfFile *elf_file_unpack_mini_debug_info(const ElfFile *file);
