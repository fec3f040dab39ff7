#include "symbolize/go_table.h"

#include "symbolize/arch/arch.h"

/* The layout is that of pcHeader, moduledata, functab and _func in Go's runtime. */
#define MAGIC_GO_1_18 0xfffffff0U
#define MAGIC_GO_1_20 0xfffffff1U

enum {
    HEADER_FIXED_SIZE = 8,
    MODULE_TEXT_WORD = 22,
    INDEX_ENTRY_SIZE = 8, /* a function's start, and the offset of its record */
    RECORD_NAME = 4,
    RECORD_FILES = 20,
    RECORD_LINES = 24,
    RECORD_UNIT = 32,
};

struct GoTable {
    uint64_t function_count;
    uint64_t text_start;
    Cursor names;
    Cursor unit_files;
    Cursor file_names;
    Cursor value_tables;
    Cursor functions;
};

typedef struct {
    uint64_t start;
    uint64_t end;
    Cursor record;
} Function;

static bool is_header(Cursor cursor, size_t word)
{
    uint64_t magic = cursor_read(&cursor, 4);
    uint64_t padding = cursor_read(&cursor, 2);
    uint64_t instruction_size = cursor_read(&cursor, 1);
    return (magic == MAGIC_GO_1_18 || magic == MAGIC_GO_1_20) && !padding &&
           instruction_size == GO_CODE_UNIT && cursor_read(&cursor, 1) == word;
}

/* In a position-independent program the table may be merged into .data.rel.ro. */
static uint64_t find_header(const Module *module, const ElfFile *file, size_t word)
{
    static const char *const SECTIONS[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro"};
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++) {
        GElf_Shdr section;
        if (!elf_file_find_section(file, SECTIONS[i], &section))
            continue;
        Cursor cursor = module_cursor(module, section.sh_addr);
        cursor.left = MIN(cursor.left, section.sh_size);
        for (const uint8_t *first = cursor.data; cursor.left; cursor_take(&cursor, word))
            if (is_header(cursor, word))
                return section.sh_addr + (cursor.data - first);
    }
    return 0;
}

/* lld leaves a pointer of a position-independent file to the loader. */
static uint64_t read_pointer(const Module *module, const ElfFile *file, uint64_t address)
{
    Cursor cursor = module_cursor(module, address);
    uint64_t value = cursor_read(&cursor, module_word_size(module));
    GElf_Rela relocation;
    if (!value && elf_file_find_relocation(file, address, &relocation))
        return relocation.r_addend;
    return value;
}

/* From Go 1.26 on the header leaves it out, and the module's record has a section of its own. */
static uint64_t find_text_start(const Module *module, const ElfFile *file, uint64_t header)
{
    uint64_t word = module_word_size(module);
    GElf_Shdr record;
    if (elf_file_find_section(file, ".go.module", &record) &&
        read_pointer(module, file, record.sh_addr) == header)
        return read_pointer(module, file, record.sh_addr + MODULE_TEXT_WORD * word);
    return read_pointer(module, file, header + HEADER_FIXED_SIZE + 2 * word);
}

GoTable *go_table_new(const Module *module, const ElfFile *file)
{
    size_t word = module_word_size(module);
    uint64_t address = find_header(module, file, word);
    if (!address)
        return NULL;
    Cursor start = module_cursor(module, address);
    Cursor header = cursor_after(start, HEADER_FIXED_SIZE);
    GoTable table;
    table.function_count = cursor_read(&header, word);
    cursor_take(&header, 2 * word); /* the number of files, and the start of the code */
    table.text_start = find_text_start(module, file, address);
    table.names = cursor_after(start, cursor_read(&header, word));
    table.unit_files = cursor_after(start, cursor_read(&header, word));
    table.file_names = cursor_after(start, cursor_read(&header, word));
    table.value_tables = cursor_after(start, cursor_read(&header, word));
    table.functions = cursor_after(start, cursor_read(&header, word));
    if (header.failed || table.function_count >= table.functions.left / INDEX_ENTRY_SIZE)
        return NULL;
    return table.text_start ? g_memdup2(&table, sizeof table) : NULL;
}

static uint64_t function_start(const GoTable *table, uint64_t index)
{
    return table->text_start + cursor_uint32_at(table->functions, index * INDEX_ENTRY_SIZE);
}

static bool find_function(const GoTable *table, uint64_t address, Function *function)
{
    uint64_t low = 0, high = table->function_count;
    while (low + 1 < high) {
        uint64_t middle = low + (high - low) / 2;
        if (function_start(table, middle) <= address)
            low = middle;
        else
            high = middle;
    }
    function->start = function_start(table, low);
    function->end = function_start(table, low + 1); /* the index has one entry more for this */
    function->record = cursor_after(table->functions,
                                    cursor_uint32_at(table->functions, low * INDEX_ENTRY_SIZE + 4));
    return address >= function->start && address < function->end && !function->record.failed;
}

bool go_table_find_function(const GoTable *table, uint64_t address, Symbol *symbol)
{
    Function function;
    if (!find_function(table, address, &function))
        return false;
    const char *name =
        cursor_string_at(table->names, cursor_uint32_at(function.record, RECORD_NAME));
    if (!name || !*name)
        return false;
    *symbol = (Symbol){name, function.start, function.end - function.start};
    return true;
}

/* A value table is pairs of a zigzag-coded change, and the bytes of code for which it holds. */
static bool find_value(const GoTable *table, const Function *function, size_t field,
                       uint64_t address, uint32_t *value)
{
    uint64_t offset = cursor_uint32_at(function->record, field);
    Cursor steps = cursor_after(table->value_tables, offset);
    *value = UINT32_MAX;
    for (uint64_t reached = function->start; offset && steps.left;) {
        uint32_t change = (uint32_t)cursor_read_varint(&steps);
        if (!change && reached != function->start)
            break;
        *value += change & 1 ? ~(change >> 1) : change >> 1;
        reached += cursor_read_varint(&steps) * GO_CODE_UNIT;
        if (address < reached)
            return true;
    }
    return false;
}

bool go_table_find_line(const GoTable *table, uint64_t address, const char **file, unsigned *line)
{
    Function function;
    uint32_t file_in_unit, number;
    if (!find_function(table, address, &function) ||
        !find_value(table, &function, RECORD_FILES, address, &file_in_unit) ||
        !find_value(table, &function, RECORD_LINES, address, &number))
        return false;
    uint64_t file_index = (uint64_t)cursor_uint32_at(function.record, RECORD_UNIT) + file_in_unit;
    *file =
        cursor_string_at(table->file_names, cursor_uint32_at(table->unit_files, file_index * 4));
    *line = number;
    return true;
}
