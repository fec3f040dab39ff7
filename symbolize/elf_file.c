#include "symbolize/elf_file.h"

#include "symbolize/cursor.h"
#include "symbolize/file_mapping.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <lzma.h>
#include <unistd.h>
#include <zstd.h>

enum {
    COMPRESSED_WITH_ZSTD = 2,        /* ELFCOMPRESS_ZSTD, which <elf.h> has from glibc 2.37 */
    RATIO_MAX = 1032,                /* deflate's limit; zstd's would let 1 MB ask for 32 GB */
    HARMLESS_SIZE = 16 << 20,        /* a table that repeats for every unit can beat that ratio */
    MINI_DEBUG_INFO_MAX = 256 << 20, /* far above the symbols of any real program */
};

/* Before any thread starts. */
__attribute__((constructor)) static void initialize_libelf(void)
{
    elf_version(EV_CURRENT);
}

ElfFile *elf_file_new(GBytes *bytes, const char *path)
{
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    if (size < sizeof(Elf64_Ehdr) || memcmp(data, ELFMAG, SELFMAG) != 0 ||
        data[EI_DATA] != ELFDATA2LSB)
        return NULL;
    Elf *elf = elf_memory((char *)data, size);
    if (elf_kind(elf) != ELF_K_ELF) {
        elf_end(elf);
        return NULL;
    }
    ElfFile *file = g_new(ElfFile, 1);
    *file = (ElfFile){.bytes = g_bytes_ref(bytes), .elf = elf, .path = g_strdup(path)};
    return file;
}

ElfFile *elf_file_open(const char *root, const char *path)
{
    int fd = file_open_regular(root, path);
    if (fd < 0)
        return NULL;
    g_autoptr(GBytes) bytes = file_mapping_new(fd);
    close(fd);
    g_autofree char *full_path = g_build_filename(root ? root : "", path, NULL);
    return bytes ? elf_file_new(bytes, full_path) : NULL;
}

void elf_file_free(ElfFile *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    g_bytes_unref(file->bytes);
    g_free(file->path);
    g_free(file);
}

char *build_id_format(const void *bytes, size_t size)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(text, false);
}

char *elf_file_build_id(const ElfFile *file)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);
    return size > 0 ? build_id_format(bytes, (size_t)size) : NULL;
}

static bool is_named(const char *actual, const char *wanted)
{
    if (g_str_has_prefix(actual, ".zdebug_"))
        return strcmp(actual + strlen(".z"), wanted + strlen(".")) == 0;
    return strcmp(actual, wanted) == 0;
}

Elf_Scn *elf_file_find_section(const ElfFile *file, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS || !header->sh_size)
            continue;
        const char *actual = elf_strptr(file->elf, names, header->sh_name);
        if (actual && is_named(actual, name))
            return section;
    }
    return NULL;
}

bool elf_file_has_section(const ElfFile *file, const char *name)
{
    GElf_Shdr header;
    return elf_file_find_section(file, name, &header) != NULL;
}

Elf_Data *elf_file_read_table(const ElfFile *file, const char *name, GElf_Shdr *header)
{
    return elf_getdata(elf_file_find_section(file, name, header), NULL);
}

static bool read_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, relocation);
    GElf_Rel plain;
    if (!gelf_getrel(data, index, &plain))
        return false;
    *relocation = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    return true;
}

bool elf_file_find_relocation(const ElfFile *file, uint64_t slot, GElf_Rela *relocation)
{
    static const char *const SECTIONS[] = {".rela.plt", ".rel.plt", ".rela.dyn", ".rel.dyn"};
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++) {
        Elf_Data *data = elf_file_read_table(file, SECTIONS[i], &(GElf_Shdr){0});
        for (int j = 0; data && read_relocation(data, j, relocation); j++)
            if (relocation->r_offset == slot)
                return true;
    }
    return false;
}

static bool inflate_into(Cursor packed, uint8_t *data, size_t *size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool is_whole = inflater && libdeflate_zlib_decompress(inflater, packed.data, packed.left, data,
                                                           *size, size) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return is_whole;
}

static GBytes *unpack(Cursor packed, unsigned method, size_t size)
{
    bool is_zstd = method == COMPRESSED_WITH_ZSTD;
    if (packed.failed || !(is_zstd || method == ELFCOMPRESS_ZLIB) ||
        (size > HARMLESS_SIZE && size / RATIO_MAX > packed.left))
        return NULL;
    /* One more byte, to end a string that the section leaves open. */
    g_autofree uint8_t *data = g_try_malloc0(size + 1);
    if (!data || !(is_zstd ? ZSTD_decompress(data, size, packed.data, packed.left) == size
                           : inflate_into(packed, data, &size)))
        return NULL;
    data[size] = '\0';
    return g_bytes_new_take(g_steal_pointer(&data), size);
}

GBytes *elf_file_read_section(const ElfFile *file, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_find_section(file, name, &header);
    if (!section)
        return NULL;
    Cursor rest = cursor_at(file->bytes, header.sh_offset);
    Cursor contents = cursor_split(&rest, header.sh_size);
    if (contents.failed)
        return NULL;

    /* Not elf_compress(), which writes to the section header in our read-only mapping. */
    if (header.sh_flags & SHF_COMPRESSED) {
        GElf_Chdr compression;
        if (!gelf_getchdr(section, &compression))
            return NULL;
        cursor_take(&contents, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
        return unpack(contents, compression.ch_type, compression.ch_size);
    }
    if (contents.left > 12 && memcmp(contents.data, "ZLIB\0\0", 6) == 0) {
        cursor_take(&contents, strlen("ZLIB"));
        uint64_t size = cursor_read(&contents, sizeof size);
        return unpack(contents, ELFCOMPRESS_ZLIB, GUINT64_SWAP_LE_BE(size));
    }
    return g_bytes_new_from_bytes(file->bytes, header.sh_offset, header.sh_size);
}

static GBytes *unpack_xz(GBytes *packed)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, MINI_DEBUG_INFO_MAX, 0);
    stream.next_in = g_bytes_get_data(packed, &stream.avail_in);
    g_autoptr(GByteArray) unpacked = g_byte_array_new();
    while (result == LZMA_OK && unpacked->len < MINI_DEBUG_INFO_MAX) {
        uint8_t buffer[1 << 14];
        stream.next_out = buffer;
        stream.avail_out = sizeof buffer;
        result = lzma_code(&stream, LZMA_FINISH);
        g_byte_array_append(unpacked, buffer, sizeof buffer - stream.avail_out);
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END ? g_byte_array_free_to_bytes(g_steal_pointer(&unpacked))
                                     : NULL;
}

ElfFile *elf_file_unpack_mini_debug_info(const ElfFile *file)
{
    g_autoptr(GBytes) packed = elf_file_read_section(file, ".gnu_debugdata");
    g_autoptr(GBytes) unpacked = packed ? unpack_xz(packed) : NULL;
    return unpacked ? elf_file_new(unpacked, file->path) : NULL;
}
