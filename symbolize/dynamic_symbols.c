#include "symbolize/dynamic_symbols.h"

static Cursor find_table(const Module *module, uint64_t tag)
{
    uint64_t address = module_dynamic_address(module, tag);
    return address ? module_cursor(module, address) : (Cursor){.failed = true};
}

DynamicSymbols dynamic_symbols_locate(const Module *module)
{
    return (DynamicSymbols){
        .symbols = find_table(module, DT_SYMTAB),
        .names = find_table(module, DT_STRTAB),
        .is_32_bit = module_is_32_bit(module),
    };
}

/* The GNU table states no count: the last symbol ends the chain of the highest bucket. */
static size_t count_in_gnu_hash(Cursor hash, size_t word_size)
{
    uint64_t bucket_count = cursor_read(&hash, 4);
    uint64_t first_hashed = cursor_read(&hash, 4);
    uint64_t filter_words = cursor_read(&hash, 4);
    cursor_take(&hash, 4 + filter_words * word_size);
    uint64_t last = 0;
    for (uint64_t i = 0; i < bucket_count && !hash.failed; i++) {
        uint64_t chain_start = cursor_read(&hash, 4);
        last = MAX(last, chain_start);
    }
    if (last < first_hashed)
        return 0;
    cursor_take(&hash, (last - first_hashed) * 4);
    while (!hash.failed && !(cursor_read(&hash, 4) & 1))
        last++;
    return hash.failed ? 0 : last + 1;
}

size_t dynamic_symbols_count(const Module *module)
{
    Cursor hash = find_table(module, DT_HASH);
    if (hash.failed)
        return count_in_gnu_hash(find_table(module, DT_GNU_HASH), module_is_32_bit(module) ? 4 : 8);
    cursor_take(&hash, 4);
    return cursor_read(&hash, 4);
}

bool dynamic_symbols_get(const DynamicSymbols *table, size_t index, GElf_Sym *symbol)
{
    size_t size = table->is_32_bit ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
    Cursor cursor = table->symbols;
    cursor_take(&cursor, index * size);
    const uint8_t *bytes = cursor_take(&cursor, size);
    if (!bytes)
        return false;
    if (!table->is_32_bit) {
        memcpy(symbol, bytes, size);
        return true;
    }
    Elf32_Sym narrow;
    memcpy(&narrow, bytes, size);
    *symbol = (GElf_Sym){
        .st_name = narrow.st_name,
        .st_info = narrow.st_info,
        .st_shndx = narrow.st_shndx,
        .st_value = narrow.st_value,
        .st_size = narrow.st_size,
    };
    return true;
}

const char *dynamic_symbols_name(const DynamicSymbols *table, const GElf_Sym *symbol)
{
    Cursor cursor = table->names;
    cursor_take(&cursor, symbol->st_name);
    return cursor_read_string(&cursor);
}
