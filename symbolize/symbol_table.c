#include "symbolize/symbol_table.h"

#include "symbolize/dynamic_symbols.h"
#include "symbolize/range_index.h"

/* Assembly often states no size: musl's __clone, glibc's __restore_rt. Such routines are short,
 * so a longer gap before the next symbol may hide a function that has lost its name. */
enum {
    UNSIZED_FUNCTION_MAX = 128
};

typedef struct {
    const char *name;
    bool is_local;
    bool is_unsized;
    uint64_t section_end; /* if it may grow up to that, or to the next symbol; else 0 */
} Entry;

struct SymbolTable {
    SymbolKind kind;
    GArray *entries;
    RangeIndex *ranges; /* values index `entries` */
};

static bool is_wanted(const SymbolTable *table, const GElf_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS || !symbol->st_value)
        return false;
    int type = GELF_ST_TYPE(symbol->st_info);
    if (table->kind == SYMBOLS_OF_VARIABLES)
        return type == STT_OBJECT && symbol->st_size;
    return type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && symbol->st_size);
}

static void add_symbol(SymbolTable *table, const GElf_Sym *symbol, const char *name,
                       uint64_t section_end)
{
    if (!name || !*name)
        return;
    Entry entry = {
        .name = name,
        .is_local = GELF_ST_BIND(symbol->st_info) == STB_LOCAL,
        .is_unsized = !symbol->st_size,
        /* frame_dummy ends crtbegin.o: what follows is the program's, perhaps stripped. */
        .section_end = g_str_equal(name, "frame_dummy") ? 0 : section_end,
    };
    range_index_add(table->ranges, symbol->st_value, symbol->st_value + MAX(symbol->st_size, 1),
                    table->entries->len);
    g_array_append_val(table->entries, entry);
}

static void add_full_table(SymbolTable *table, const ElfFile *file)
{
    GElf_Shdr header;
    Elf_Data *data = elf_file_read_table(file, ".symtab", &header);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        if (!is_wanted(table, &symbol))
            continue;
        GElf_Shdr section = {0};
        if (!symbol.st_size)
            gelf_getshdr(elf_getscn(file->elf, symbol.st_shndx), &section);
        add_symbol(table, &symbol, elf_strptr(file->elf, header.sh_link, symbol.st_name),
                   section.sh_addr + section.sh_size);
    }
}

static void add_exported(SymbolTable *table, const Module *module, const ElfFile *file)
{
    Cursor names;
    Elf_Data *data = dynamic_symbols_read(module, file, &names);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++)
        if (is_wanted(table, &symbol))
            add_symbol(table, &symbol, cursor_string_at(names, symbol.st_name), 0);
}

static const Entry *entry_of(const SymbolTable *table, const IndexedRange *range)
{
    return &g_array_index(table->entries, Entry, range->value);
}

static void grow_unsized_functions(SymbolTable *table)
{
    uint64_t next_start = 0;
    for (unsigned i = table->ranges->len; i-- > 0;) {
        IndexedRange *range = &g_array_index(table->ranges, IndexedRange, i);
        uint64_t end = MIN(next_start, entry_of(table, range)->section_end);
        if (end > range->start && end - range->start <= UNSIZED_FUNCTION_MAX)
            range->end = end;
        if (i > 0 && range[-1].start != range->start)
            next_start = range->start;
    }
    range_index_update_reach(table->ranges);
}

SymbolTable *symbol_table_new(SymbolKind kind, const Module *module, const ElfFile *const *files,
                              size_t file_count)
{
    SymbolTable *table = g_new(SymbolTable, 1);
    table->kind = kind;
    table->entries = g_array_new(false, false, sizeof(Entry));
    table->ranges = range_index_new();
    add_exported(table, module, files[0]);
    for (size_t i = 0; i < file_count; i++)
        if (files[i])
            add_full_table(table, files[i]);
    range_index_sort(table->ranges);
    grow_unsized_functions(table);
    return table;
}

void symbol_table_free(SymbolTable *table)
{
    g_array_unref(table->entries);
    g_array_unref(table->ranges);
    g_free(table);
}

static bool is_better_alias(const Entry *a, const Entry *b)
{
    if (a->is_unsized != b->is_unsized)
        return b->is_unsized;
    size_t underscores_a = strspn(a->name, "_"), underscores_b = strspn(b->name, "_");
    if (underscores_a != underscores_b)
        return underscores_a < underscores_b;
    if (a->is_local != b->is_local)
        return b->is_local;
    size_t length_a = strcspn(a->name, "@"), length_b = strcspn(b->name, "@");
    if (length_a != length_b)
        return length_a < length_b;
    return strcmp(a->name, b->name) < 0;
}

bool symbol_table_find(const SymbolTable *table, uint64_t address, Symbol *symbol)
{
    const IndexedRange *best = range_index_find(table->ranges, address);
    if (!best)
        return false;
    for (const IndexedRange *other = best;
         (other = range_index_find_next(table->ranges, other, address));) {
        /* An outer symbol wins only over a mere label inside it. */
        if (other->start != best->start && !entry_of(table, best)->is_unsized)
            break;
        if (is_better_alias(entry_of(table, other), entry_of(table, best)))
            best = other;
    }
    *symbol = (Symbol){entry_of(table, best)->name, best->start, best->end - best->start};
    return true;
}
