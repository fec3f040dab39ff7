#include "symbolize/plt.h"

#include "symbolize/arch/arch.h"
#include "symbolize/exports.h"

static const char *const SECTIONS[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

static bool find_stub_section(const ElfFile *file, uint64_t address, GElf_Shdr *section)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++) {
        if (elf_file_find_section(file, SECTIONS[i], section) &&
            address - section->sh_addr < section->sh_size)
            return true;
    }
    return false;
}

bool plt_contains(const ElfFile *file, uint64_t address)
{
    return find_stub_section(file, address, &(GElf_Shdr){0});
}

static const char *name_target(const ElfFile *file, const SymbolTable *functions,
                               const GElf_Rela *relocation)
{
    int index = (int)GELF_R_SYM(relocation->r_info);
    if (!index) { /* an ifunc, whose symbol is on its resolver */
        Symbol resolver = {0};
        symbol_table_find(functions, (uint64_t)relocation->r_addend, &resolver);
        return resolver.name;
    }
    GElf_Shdr header;
    GElf_Sym symbol;
    return gelf_getsym(elf_file_read_table(file, ".dynsym", &header), index, &symbol)
               ? elf_strptr(file->elf, header.sh_link, symbol.st_name)
               : NULL;
}

/* Gives the slot that it jumps through, or 0. */
static uint64_t read_stub(const Module *module, uint64_t section, uint64_t address, Range *stub)
{
    Range offsets = stub_find_extent(module_cursor(module, section), address - section);
    *stub = (Range){section + offsets.start, section + offsets.end};
    Cursor code = module_cursor(module, stub->start);
    return stub_find_slot(cursor_split(&code, stub->end - stub->start), stub->start,
                          module_dynamic_address(module, DT_PLTGOT), module_is_32_bit(module));
}

bool plt_find_stub(const Module *module, const ElfFile *file, const SymbolTable *functions,
                   uint64_t address, Symbol *stub)
{
    GElf_Shdr section;
    if (!find_stub_section(file, address, &section))
        return false;
    Range extent;
    uint64_t slot = read_stub(module, section.sh_addr, address, &extent);
    GElf_Rela relocation;
    const char *name = slot && elf_file_find_relocation(file, slot, &relocation)
                           ? name_target(file, functions, &relocation)
                           : NULL;
    if (!name || !*name)
        return false;
    *stub = (Symbol){name, extent.start, extent.end - extent.start};
    return true;
}

static void add_stubs_through(const Module *module, const ElfFile *file, uint64_t slot,
                              GArray *stubs)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++) {
        GElf_Shdr section;
        if (!elf_file_find_section(file, SECTIONS[i], &section))
            continue;
        uint64_t size = MIN(section.sh_size, module_cursor(module, section.sh_addr).left);
        for (Range stub = {.end = section.sh_addr}; stub.end - section.sh_addr < size;) {
            uint64_t address = stub.end;
            if (read_stub(module, section.sh_addr, address, &stub) == slot && stub.start == address)
                g_array_append_val(stubs, address);
        }
    }
}

bool plt_list_stubs(const Module *module, const Module *exporter, uint64_t function, GArray *stubs)
{
    static const char *const TABLES[] = {".rela.plt", ".rela.dyn"};
    g_autoptr(ElfFile) file = elf_file_new(module_image(module), module_path(module));
    GElf_Shdr header;
    Elf_Data *symbols = file ? elf_file_read_table(file, ".dynsym", &header) : NULL;
    bool takes_address = false;
    for (size_t table = 0; symbols && table < G_N_ELEMENTS(TABLES); table++) {
        Elf_Data *relocations = elf_file_read_table(file, TABLES[table], &(GElf_Shdr){0});
        GElf_Rela relocation;
        GElf_Sym symbol;
        for (int i = 0; gelf_getrela(relocations, i, &relocation); i++) {
            int index = (int)GELF_R_SYM(relocation.r_info);
            const char *name = index && gelf_getsym(symbols, index, &symbol)
                                   ? elf_strptr(file->elf, header.sh_link, symbol.st_name)
                                   : NULL;
            if (!name || exports_find(exporter, name) != function)
                continue;
            takes_address |= table > 0;
            add_stubs_through(module, file, relocation.r_offset, stubs);
        }
    }
    return takes_address;
}
