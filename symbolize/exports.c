#include "symbolize/exports.h"

#include <libelf.h>

static uint64_t address_if_defined(const Module *module, uint64_t index, const char *name)
{
    bool narrow = module_is_32_bit(module);
    Cursor names = module_cursor(module, module_dynamic_address(module, DT_STRTAB));
    Cursor symbol = cursor_after(module_cursor(module, module_dynamic_address(module, DT_SYMTAB)),
                                 index * (narrow ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym)));
    Cursor value = cursor_after(symbol, narrow ? offsetof(Elf32_Sym, st_value)
                                               : offsetof(Elf64_Sym, st_value));
    Cursor section = cursor_after(symbol, narrow ? offsetof(Elf32_Sym, st_shndx)
                                                 : offsetof(Elf64_Sym, st_shndx));
    bool is_it = g_strcmp0(cursor_string_at(names, cursor_uint32_at(symbol, 0)), name) == 0;
    return is_it && cursor_read(&section, 2) != SHN_UNDEF
               ? cursor_read(&value, module_word_size(module))
               : 0;
}

static uint64_t find_in_gnu_hash(const Module *module, Cursor table, const char *name)
{
    uint64_t buckets = cursor_read(&table, 4), first_hashed = cursor_read(&table, 4);
    cursor_take(&table, 4 + cursor_read(&table, 4) * module_word_size(module));
    uint64_t index = buckets ? cursor_uint32_at(table, elf_gnu_hash(name) % buckets * 4) : 0;
    uint64_t address = 0;
    Cursor chain = cursor_after(table, (buckets + index - first_hashed) * 4);
    for (bool is_last = !index; !is_last && !address && !chain.failed; index++) {
        is_last = cursor_read(&chain, 4) & 1;
        address = address_if_defined(module, index, name);
    }
    return address;
}

static uint64_t find_in_old_hash(const Module *module, Cursor table, const char *name)
{
    uint64_t buckets = cursor_read(&table, 4), left = cursor_read(&table, 4), address = 0;
    uint64_t index = buckets ? cursor_uint32_at(table, elf_hash(name) % buckets * 4) : 0;
    for (left = MIN(left, table.left / 4); index && left && !address; left--) {
        address = address_if_defined(module, index, name);
        index = cursor_uint32_at(table, (buckets + index) * 4);
    }
    return address;
}

uint64_t exports_find(const Module *module, const char *name)
{
    uint64_t gnu = module_dynamic_address(module, DT_GNU_HASH);
    uint64_t old = gnu ? 0 : module_dynamic_address(module, DT_HASH);
    return gnu   ? find_in_gnu_hash(module, module_cursor(module, gnu), name)
           : old ? find_in_old_hash(module, module_cursor(module, old), name)
                 : 0;
}
