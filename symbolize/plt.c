#include "symbolize/plt.h"

#include "symbolize/arch/arch.h"

static bool find_stub_section(const ElfFile *file, uint64_t address, GElf_Shdr *section)
{
    static const char *const SECTIONS[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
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

bool plt_find_stub(const Module *module, const ElfFile *file, const SymbolTable *functions,
                   uint64_t address, Symbol *stub)
{
    GElf_Shdr section;
    if (!find_stub_section(file, address, &section))
        return false;
    uint64_t size = stub_find_size(module_cursor(module, section.sh_addr));
    uint64_t start = address - (address - section.sh_addr) % size;
    Cursor code = module_cursor(module, start);
    uint64_t slot =
        stub_find_slot(cursor_split(&code, size), start, module_dynamic_address(module, DT_PLTGOT),
                       module_is_32_bit(module));
    GElf_Rela relocation;
    const char *name = slot && elf_file_find_relocation(file, slot, &relocation)
                           ? name_target(file, functions, &relocation)
                           : NULL;
    if (!name || !*name)
        return false;
    *stub = (Symbol){name, start, size};
    return true;
}
