#include "symbolize/dwarf/dwarf_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

struct DwarfFile {
    GHashTable *sections; /* name -> GBytes */
    Elf *elf;
    Dwarf *dwarf;
};

static Elf_Scn *add_section(Elf *elf, size_t name, GElf_Word type, const void *bytes, size_t size)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = elf_newdata(section);
    if (!data || !gelf_update_shdr(section, &(GElf_Shdr){.sh_name = name, .sh_type = type}))
        return NULL;
    data->d_buf = (void *)bytes;
    data->d_size = size;
    return section;
}

/* An ELF file like `source`, whose only sections have these names and one byte each. */
static bool write_outline(Elf *elf, const ElfFile *source, const GPtrArray *names)
{
    GElf_Ehdr like;
    if (!gelf_getehdr(source->elf, &like) || !gelf_newehdr(elf, gelf_getclass(source->elf)))
        return false;
    g_autoptr(GString) table = g_string_new_len("", 1);
    for (guint i = 0; i < names->len; i++) {
        if (!add_section(elf, table->len, SHT_PROGBITS, "", 1))
            return false;
        g_string_append_len(table, names->pdata[i], (gssize)strlen(names->pdata[i]) + 1);
    }
    GElf_Ehdr header = {
        .e_type = ET_DYN, .e_machine = like.e_machine, .e_shstrndx = names->len + 1};
    return add_section(elf, 0, SHT_STRTAB, table->str, table->len) &&
           gelf_update_ehdr(elf, &header) && elf_update(elf, ELF_C_WRITE) > 0;
}

/* libdw takes a section's converted data up to 0.188, and later its raw data, which only a file
 * that was read has. Both are pointed at the contents, which are not copied. */
static bool fill_outline(const DwarfFile *file, const GPtrArray *names)
{
    for (guint i = 0; i < names->len; i++) {
        Elf_Scn *section = elf_getscn(file->elf, i + 1);
        Elf_Data *raw = elf_rawdata(section, NULL), *converted = elf_getdata(section, NULL);
        if (!raw || !converted)
            return false;
        raw->d_buf =
            (void *)g_bytes_get_data(dwarf_file_section(file, names->pdata[i]), &raw->d_size);
        *converted = *raw;
    }
    return true;
}

/* libdw looks for .dwo files in the folder of whatever its descriptor names. */
static void point_at(int fd, const char *path)
{
    int other = open(path, O_PATH | O_CLOEXEC);
    if (other < 0)
        return;
    dup3(other, fd, O_CLOEXEC);
    close(other);
}

DwarfFile *dwarf_file_new(const ElfFile *source, const char *const *sections)
{
    DwarfFile *file = g_new0(DwarfFile, 1);
    file->sections =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const char *const *name = sections; *name; name++) {
        GBytes *contents = elf_file_read_section(source, *name);
        if (contents && g_hash_table_insert(file->sections, g_strdup(*name), contents))
            g_ptr_array_add(names, (void *)*name);
    }
    int fd = memfd_create("outline", MFD_CLOEXEC);
    Elf *outline = elf_begin(fd, ELF_C_WRITE, NULL);
    if (outline && write_outline(outline, source, names))
        file->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    elf_end(outline);
    if (file->elf && fill_outline(file, names)) {
        point_at(fd, source->path);
        file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    }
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
