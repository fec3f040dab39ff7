#include "symbolize/dwarf/dwarf_file.h"

#include <fcntl.h>
#include <unistd.h>

struct DwarfFile {
    GHashTable *sections; /* name -> GBytes */
    GString *section_names;
    Elf *elf;
    Dwarf *dwarf;
};

static size_t add_name(DwarfFile *file, const char *name)
{
    size_t offset = file->section_names->len;
    g_string_append_len(file->section_names, name, (gssize)strlen(name) + 1);
    return offset;
}

static Elf_Scn *add_section(Elf *elf, size_t name, GElf_Word type, const void *bytes, size_t size)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = elf_newdata(section);
    GElf_Shdr header = {.sh_name = name, .sh_type = type, .sh_size = size};
    if (!data || !gelf_update_shdr(section, &header))
        return NULL;
    data->d_buf = (void *)bytes;
    data->d_size = size;
    return section;
}

static bool assemble(DwarfFile *file, const ElfFile *source, const char *const *sections)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(source->elf, &header) || !gelf_newehdr(file->elf, gelf_getclass(source->elf)))
        return false;
    add_name(file, "");
    for (const char *const *name = sections; *name; name++) {
        GBytes *contents = elf_file_read_section(source, *name);
        if (!contents)
            continue;
        g_hash_table_insert(file->sections, g_strdup(*name), contents);
        if (!add_section(file->elf, add_name(file, *name), SHT_PROGBITS,
                         g_bytes_get_data(contents, NULL), g_bytes_get_size(contents)))
            return false;
    }
    Elf_Scn *names =
        add_section(file->elf, 0, SHT_STRTAB, file->section_names->str, file->section_names->len);
    header.e_shstrndx = elf_ndxscn(names);
    return names && gelf_update_ehdr(file->elf, &header);
}

DwarfFile *dwarf_file_new(const ElfFile *source, const char *const *sections)
{
    DwarfFile *file = g_new0(DwarfFile, 1);
    file->sections =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    file->section_names = g_string_new(NULL);

    /* Nothing is written. libelf insists on a descriptor, and libdw takes from its path the
     * folder in which to look for .dwo files. */
    int fd = open(source->path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        fd = open("/", O_PATH | O_CLOEXEC);
    file->elf = elf_begin(fd, ELF_C_WRITE, NULL);
    if (file->elf && assemble(file, source, sections))
        file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    elf_cntl(file->elf, ELF_C_FDDONE);
    if (fd >= 0)
        close(fd);
    if (!file->dwarf)
        g_clear_pointer(&file, dwarf_file_free);
    return file;
}

void dwarf_file_free(DwarfFile *file)
{
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    g_hash_table_unref(file->sections);
    g_string_free(file->section_names, true);
    g_free(file);
}

Dwarf *dwarf_file_handle(const DwarfFile *file)
{
    return file->dwarf;
}

GBytes *dwarf_file_section(const DwarfFile *file, const char *name)
{
    return g_hash_table_lookup(file->sections, name);
}
