#include "symbolize/module.h"

#include "symbolize/arch/arch.h"
#include "symbolize/elf_file.h"
#include "symbolize/file_mapping.h"

#include <dwarf.h>
#include <unistd.h>

enum {
    BUILD_ID_MIN = 2, /* it must split into a folder and a file name */
};

struct Module {
    GBytes *image;
    char *path;
    char *root;
    char *build_id;
    GArray *segments; /* of GElf_Phdr: the loaded ones */
    bool is_32_bit;
    bool has_go_note;
    bool checks_leaks;
    bool calls_ptrace;
    UnwindIndex unwind_index;
    uint64_t dynamic_section;
    uint64_t image_bias; /* what the loader may have added to addresses inside `image` */
    uint64_t fingerprint_address;
    size_t fingerprint_size;
    uint8_t fingerprint[MODULE_FINGERPRINT_MAX];
};

static const GElf_Phdr *segment_at(const Module *module, unsigned index)
{
    return &g_array_index(module->segments, GElf_Phdr, index);
}

static void set_fingerprint(Module *module, uint64_t address, const uint8_t *bytes, size_t size)
{
    module->fingerprint_address = address;
    module->fingerprint_size = MIN(size, MODULE_FINGERPRINT_MAX);
    memcpy(module->fingerprint, bytes, module->fingerprint_size);
}

static void read_notes(Module *module, Elf *elf, const GElf_Phdr *notes)
{
    Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)notes->p_offset, notes->p_filesz,
                                          notes->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    GElf_Nhdr note;
    size_t next = 0, name, contents;
    while (data && (next = gelf_getnote(data, next, &note, &name, &contents))) {
        const uint8_t *bytes = data->d_buf;
        module->has_go_note |=
            note.n_namesz >= sizeof "Go" && memcmp(bytes + name, "Go", sizeof "Go") == 0;
        if (module->build_id || note.n_type != NT_GNU_BUILD_ID ||
            note.n_namesz != sizeof ELF_NOTE_GNU ||
            memcmp(bytes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) != 0 ||
            note.n_descsz < BUILD_ID_MIN)
            continue;
        module->build_id = build_id_format(bytes + contents, note.n_descsz);
        set_fingerprint(module, notes->p_vaddr + contents, bytes + contents, note.n_descsz);
    }
}

/* The code's end, since its start is the same boilerplate in every file. */
static void take_fingerprint_from_code(Module *module)
{
    for (unsigned i = 0; i < module->segments->len && !module->fingerprint_size; i++) {
        const GElf_Phdr *segment = segment_at(module, i);
        size_t size = MIN(segment->p_filesz, MODULE_FINGERPRINT_MAX);
        uint64_t address = segment->p_vaddr + segment->p_filesz - size;
        Cursor code = module_cursor(module, address);
        if (segment->p_flags & PF_X && code.data)
            set_fingerprint(module, address, code.data, code.left);
    }
}

static void read_program_headers(Module *module, Elf *elf)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type == PT_LOAD && header.p_memsz <= UINT64_MAX - header.p_vaddr)
            g_array_append_val(module->segments, header);
        else if (header.p_type == PT_NOTE)
            read_notes(module, elf, &header);
        else if (header.p_type == PT_GNU_EH_FRAME)
            module->unwind_index.header = header.p_vaddr;
        else if (header.p_type == PT_DYNAMIC)
            module->dynamic_section = header.p_vaddr;
    }
}

/* Every linker writes this one form, and libunwind reads no other. */
static void read_unwind_index(const Module *module, UnwindIndex *index)
{
    Cursor table = module_cursor(module, index->header);
    const uint8_t *form = cursor_take(&table, 8); /* with a pointer to .eh_frame */
    uint32_t count = cursor_read(&table, 4);
    if (index->header && form && form[0] == 1 && (form[1] & 0x7) == DW_EH_PE_udata4 &&
        form[2] == DW_EH_PE_udata4 && form[3] == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
        count <= table.left / UNWIND_INDEX_ENTRY_SIZE)
        *index = (UnwindIndex){index->header, index->header + 12, count};
}

#define HOLDS(cursor, text)                                                                        \
    ((cursor).data && memmem((cursor).data, (cursor).left, text, sizeof(text) - 1))

/* musl's library has no soname, and names `ptrace` because it defines it. */
static bool imports(const Module *module, Cursor names, const char *name)
{
    size_t size = module->is_32_bit ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
    size_t section =
        module->is_32_bit ? offsetof(Elf32_Sym, st_shndx) : offsetof(Elf64_Sym, st_shndx);
    Cursor symbols = module_cursor(module, module_dynamic_address(module, DT_SYMTAB));
    while (symbols.left) {
        Cursor symbol = cursor_split(&symbols, size);
        if (g_strcmp0(cursor_string_at(names, cursor_uint32_at(symbol, 0)), name) == 0)
            return cursor_take(&symbol, section) && cursor_read(&symbol, 2) == SHN_UNDEF;
    }
    return false;
}

static Cursor dynamic_names(const Module *module)
{
    Cursor names = module_cursor(module, module_dynamic_address(module, DT_STRTAB));
    names.left = MIN(names.left, module_dynamic_address(module, DT_STRSZ));
    return names;
}

bool module_imports(const Module *module, const char *name)
{
    Cursor names = dynamic_names(module);
    return names.data && memmem(names.data, names.left, name, strlen(name) + 1) &&
           imports(module, names, name);
}

/* A sanitizer starts from .preinit_array, which is rare. Linked in, it may export nothing. */
static void find_tracers(Module *module)
{
    if (module_dynamic_address(module, DT_SONAME) && !strstr(module_name(module), "san"))
        return;
    Cursor names = dynamic_names(module);
    module->calls_ptrace = module_imports(module, "ptrace");
    module->checks_leaks =
        HOLDS(names, "__asan_init") || HOLDS(names, "__lsan_init") || HOLDS(names, "liblsan.so");
    if (!module_dynamic_address(module, DT_PREINIT_ARRAY))
        return;
    for (unsigned i = 0; i < module->segments->len && !module->checks_leaks; i++) {
        Cursor bytes = module_cursor(module, segment_at(module, i)->p_vaddr);
        module->checks_leaks = HOLDS(bytes, "LeakSanitizer has encountered");
    }
}

static Module *module_new(GBytes *image, const char *path, const char *root)
{
    g_autoptr(ElfFile) file = elf_file_new(image, path);
    GElf_Ehdr header;
    if (!file || !gelf_getehdr(file->elf, &header) || !machine_is_supported(header.e_machine))
        return NULL;

    Module *module = g_new0(Module, 1);
    module->image = g_bytes_ref(image);
    module->path = g_strdup(path);
    module->root = root && *root && !g_str_equal(root, "/") ? g_strdup(root) : NULL;
    module->segments = g_array_new(false, false, sizeof(GElf_Phdr));
    module->is_32_bit = header.e_ident[EI_CLASS] == ELFCLASS32;
    read_program_headers(module, file->elf);
    take_fingerprint_from_code(module);
    read_unwind_index(module, &module->unwind_index);
    find_tracers(module);
    if (!module->segments->len)
        g_clear_pointer(&module, module_free);
    return module;
}

Module *module_new_from_file(int fd, const char *path, const char *root)
{
    g_autoptr(GBytes) image = file_mapping_new(fd);
    return image ? module_new(image, path, root) : NULL;
}

Module *module_new_from_memory(GBytes *image, uint64_t load_address, const char *path,
                               const char *root)
{
    Module *module = module_new(image, path, root);
    if (module) {
        const GElf_Phdr *first = segment_at(module, 0);
        module->image_bias = load_address - (first->p_vaddr - first->p_offset);
    }
    return module;
}

void module_free(Module *module)
{
    if (!module)
        return;
    g_bytes_unref(module->image);
    g_array_unref(module->segments);
    g_free(module->path);
    g_free(module->root);
    g_free(module->build_id);
    g_free(module);
}

const char *module_path(const Module *module)
{
    return module->path;
}

const char *module_name(const Module *module)
{
    const char *slash = strrchr(module->path, '/');
    return slash ? slash + 1 : module->path;
}

const char *module_root(const Module *module)
{
    return module->root;
}

GBytes *module_image(const Module *module)
{
    return module->image;
}

const char *module_build_id(const Module *module)
{
    return module->build_id;
}

bool module_is_32_bit(const Module *module)
{
    return module->is_32_bit;
}

int module_word_size(const Module *module)
{
    return module->is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
}

bool module_has_go_note(const Module *module)
{
    return module->has_go_note;
}

bool module_checks_leaks(const Module *module)
{
    return module->checks_leaks;
}

bool module_calls_ptrace(const Module *module)
{
    return module->calls_ptrace;
}

bool module_mapped_address(const Module *module, uint64_t offset, bool is_code, uint64_t *address)
{
    for (unsigned i = 0; i < module->segments->len; i++) {
        const GElf_Phdr *segment = segment_at(module, i);
        uint64_t first_page = segment->p_offset - segment->p_offset % getpagesize();
        if (!!(segment->p_flags & PF_X) == is_code && offset >= first_page &&
            offset < segment->p_offset + segment->p_filesz) {
            *address = segment->p_vaddr + offset - segment->p_offset;
            return true;
        }
    }
    return false;
}

Range module_code_within(const Module *module, Range range)
{
    for (unsigned i = 0; i < module->segments->len; i++) {
        const GElf_Phdr *segment = segment_at(module, i);
        Range both = {MAX(range.start, segment->p_vaddr),
                      MIN(range.end, segment->p_vaddr + segment->p_filesz)};
        if (segment->p_flags & PF_X && both.start < both.end)
            return both;
    }
    return (Range){0};
}

bool module_has_code_at(const Module *module, uint64_t address)
{
    for (unsigned i = 0; i < module->segments->len; i++) {
        const GElf_Phdr *segment = segment_at(module, i);
        if (segment->p_flags & PF_X && address - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

Cursor module_cursor(const Module *module, uint64_t address)
{
    for (unsigned i = 0; i < module->segments->len; i++) {
        const GElf_Phdr *segment = segment_at(module, i);
        if (address - segment->p_vaddr >= segment->p_filesz)
            continue;
        Cursor cursor = cursor_at(module->image, segment->p_offset);
        cursor.left = MIN(cursor.left, MIN(segment->p_filesz, segment->p_memsz));
        cursor_take(&cursor, address - segment->p_vaddr);
        if (cursor.left)
            return cursor;
    }
    return (Cursor){.failed = true};
}

uint64_t module_end(const Module *module)
{
    uint64_t end = 0;
    for (unsigned i = 0; i < module->segments->len; i++) {
        const GElf_Phdr *segment = segment_at(module, i);
        end = MAX(end, segment->p_vaddr + segment->p_memsz);
    }
    return end;
}

UnwindIndex module_unwind_index(const Module *module)
{
    return module->unwind_index;
}

/* libdw tells how far one row of rules reaches, but not their function. */
Range module_find_unwind_entry(const Module *module, uint64_t address)
{
    enum {
        SIZE_FIELD = 12 /* of the rules; where addresses have 8 bytes, it reads as 0 or -1 */
    };
    const UnwindIndex *index = &module->unwind_index;
    Cursor entries = module_cursor(module, index->entries);
    Range found = {0};
    uint64_t rules = 0;
    for (uint64_t low = 0, high = index->count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        Cursor entry = cursor_after(entries, middle * UNWIND_INDEX_ENTRY_SIZE);
        uint64_t start = index->header + (int32_t)cursor_read(&entry, 4);
        if (start > address) {
            high = middle;
            continue;
        }
        low = middle + 1;
        found.start = start;
        rules = index->header + (int32_t)cursor_read(&entry, 4);
    }
    found.end = found.start + (int32_t)cursor_uint32_at(module_cursor(module, rules), SIZE_FIELD);
    return found.start && range_contains(found, address) ? found : (Range){0};
}

const uint8_t *module_fingerprint(const Module *module, uint64_t *address, size_t *size)
{
    *address = module->fingerprint_address;
    *size = module->fingerprint_size;
    return module->fingerprint_size ? module->fingerprint : NULL;
}

/* glibc relocates these entries in place; musl, and the kernel for the vdso, do not. */
uint64_t module_dynamic_address(const Module *module, uint64_t tag)
{
    Cursor entries = module_cursor(module, module->dynamic_section);
    uint64_t found = DT_NULL, value = 0;
    while (module->dynamic_section && found != tag) {
        if ((found = cursor_read(&entries, module_word_size(module))) == DT_NULL)
            return 0;
        value = cursor_read(&entries, module_word_size(module));
    }
    uint64_t unbiased = value - module->image_bias;
    return value && module_cursor(module, unbiased).data ? unbiased : value;
}
