#include "symbolize/dynamic_symbols.h"

static Cursor find_table(const Module *module, uint64_t tag)
{
    uint64_t address = module_dynamic_address(module, tag);
    return address ? module_cursor(module, address) : (Cursor){.failed = true};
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

Elf_Data *dynamic_symbols_read(const Module *module, const ElfFile *file, Cursor *names)
{
    Cursor hash = find_table(module, DT_HASH);
    size_t count =
        hash.failed ? count_in_gnu_hash(find_table(module, DT_GNU_HASH), module_word_size(module))
                    : cursor_uint32_at(hash, 4);
    *names = find_table(module, DT_STRTAB);
    Cursor symbols = find_table(module, DT_SYMTAB);
    size_t size = MIN(gelf_fsize(file->elf, ELF_T_SYM, count, EV_CURRENT), symbols.left);
    return size ? elf_getdata_rawchunk(file->elf, symbols.data - cursor_at(file->bytes, 0).data,
                                       size, ELF_T_SYM)
                : NULL;
}
