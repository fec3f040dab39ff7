#include "symbolize/plt.h"

#include "symbolize/dynamic_symbols.h"

enum {
    STUB_SIZE = 16,
    SHORT_STUB_SIZE = 8,
    JUMP_SIZE = 6,
    OPCODE_INDIRECT = 0xff,
    JUMP_VIA_ADDRESS = 0x25, /* relative to rip in 64-bit code */
    JUMP_VIA_EBX = 0xa3,
};

static const char *const STUB_SECTIONS[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

/* A short stub is a jump and a two-byte no-op. sh_entsize cannot be trusted to say so. */
static uint64_t stub_size(const Module *module, const GElf_Shdr *section)
{
    Cursor code = module_cursor(module, section->sh_addr);
    const uint8_t *first = cursor_take(&code, SHORT_STUB_SIZE);
    bool is_short = first && first[0] == OPCODE_INDIRECT && first[6] == 0x66 && first[7] == 0x90;
    return is_short ? SHORT_STUB_SIZE : STUB_SIZE;
}

static bool find_extent(const Module *module, const ElfFile *file, uint64_t address,
                        RawSymbol *stub)
{
    for (size_t i = 0; i < G_N_ELEMENTS(STUB_SECTIONS); i++) {
        GElf_Shdr section;
        if (!elf_file_find_section(file, STUB_SECTIONS[i], &section) ||
            address - section.sh_addr >= section.sh_size)
            continue;
        stub->size = stub_size(module, &section);
        stub->start = address - (address - section.sh_addr) % stub->size;
        return true;
    }
    return false;
}

/* The GOT slot that the stub jumps through, or 0. */
static uint64_t find_slot(const Module *module, const RawSymbol *stub)
{
    Cursor cursor = module_cursor(module, stub->start);
    const uint8_t *code = cursor_take(&cursor, stub->size);
    for (size_t i = 0; code && i + JUMP_SIZE <= stub->size; i++) {
        if (code[i] != OPCODE_INDIRECT)
            continue;
        int32_t operand;
        memcpy(&operand, code + i + 2, sizeof operand);
        if (code[i + 1] == JUMP_VIA_EBX)
            return module_dynamic_address(module, DT_PLTGOT) + operand;
        if (code[i + 1] == JUMP_VIA_ADDRESS)
            return module_is_32_bit(module) ? (uint32_t)operand
                                            : stub->start + i + JUMP_SIZE + operand;
    }
    return 0;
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

static bool find_relocation(const ElfFile *file, uint64_t slot, GElf_Rela *relocation)
{
    static const char *const SECTIONS[] = {".rela.plt", ".rel.plt", ".rela.dyn", ".rel.dyn"};
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++) {
        GElf_Shdr header;
        Elf_Scn *section = elf_file_find_section(file, SECTIONS[i], &header);
        Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
        for (int j = 0; data && read_relocation(data, j, relocation); j++)
            if (relocation->r_offset == slot)
                return true;
    }
    return false;
}

static const char *name_target(const Module *module, const SymbolTable *functions,
                               const GElf_Rela *relocation)
{
    if (!GELF_R_SYM(relocation->r_info)) { /* an ifunc, whose symbol is on its resolver */
        RawSymbol resolver;
        return symbol_table_find(functions, (uint64_t)relocation->r_addend, &resolver)
                   ? resolver.name
                   : NULL;
    }
    DynamicSymbols symbols = dynamic_symbols_locate(module);
    GElf_Sym symbol;
    return dynamic_symbols_get(&symbols, GELF_R_SYM(relocation->r_info), &symbol)
               ? dynamic_symbols_name(&symbols, &symbol)
               : NULL;
}

bool plt_find_stub(const Module *module, const ElfFile *file, const SymbolTable *functions,
                   uint64_t address, RawSymbol *stub)
{
    if (!find_extent(module, file, address, stub))
        return false;
    uint64_t slot = find_slot(module, stub);
    GElf_Rela relocation;
    if (!slot || !find_relocation(file, slot, &relocation))
        return false;
    stub->name = name_target(module, functions, &relocation);
    return stub->name && *stub->name;
}
