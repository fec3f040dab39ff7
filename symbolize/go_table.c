#include "symbolize/go_table.h"

#include "symbolize/arch/arch.h"

/* The layout is that of pcHeader, moduledata, functab and _func in Go's runtime. */
#define MAGIC_GO_1_18 0xfffffff0U
#define MAGIC_GO_1_20 0xfffffff1U

enum {
    HEADER_FIXED_SIZE = 8,
    MODULE_INDEX_LENGTH_WORD = 17,
    MODULE_TEXT_WORD = 22,
    MODULE_BSS_WORD = 28,
    MODULE_TYPES_WORD = 35, /* two later from Go 1.20 on */
    TYPES_TO_FUNCTION_DATA = 3,
    NEWEST_VERSION = 26,
    VERSION_OFFSET = 33,  /* in .go.buildinfo */
    INDEX_ENTRY_SIZE = 8, /* a function's start, and the offset of its record */
    RECORD_NAME = 4,
    RECORD_SIZES = 16,
    RECORD_FILES = 20,
    RECORD_LINES = 24,
    RECORD_TABLE_COUNT = 28,
    RECORD_UNIT = 32,
    FLAGS_FROM_END = 3,
    FLAG_OUTERMOST = 1,
    FLAG_WRITES_SP = 2,
    TABLE_INLINED = 2,
    DATA_INLINED = 3,
    DATA_WRAPPED = 7,
    MAX_INLINED = 256,
};

/* What Go 1.20 changed. */
typedef struct {
    size_t record_size;
    size_t call_size; /* of an inlined call, which has these two: */
    size_t call_name;
    size_t call_place;
    unsigned types_word;
} Format;

static const Format old_format = {40, 20, 12, 16, MODULE_TYPES_WORD};
static const Format new_format = {44, 16, 4, 8, MODULE_TYPES_WORD + 2};

struct GoTable {
    Format format;
    GoProgram program;
    Cursor function_data;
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

/* The module's record begins with the header's address. Go 1.26 gave it a section of its own.
 * Before that it is known by the length of the index, which needs no relocation. */
static uint64_t find_record(const Module *module, const ElfFile *file, uint64_t header,
                            uint64_t function_count)
{
    size_t word = module_word_size(module);
    GElf_Shdr section;
    if (elf_file_find_section(file, ".go.module", &section))
        return read_pointer(module, file, section.sh_addr) == header ? section.sh_addr : 0;
    if (!elf_file_find_section(file, ".noptrdata", &section))
        return 0;
    Cursor cursor = module_cursor(module, section.sh_addr);
    for (uint64_t at = 0; at < section.sh_size && !cursor.failed; at += word) {
        uint64_t record = section.sh_addr + at - MODULE_INDEX_LENGTH_WORD * word;
        if (cursor_read(&cursor, word) == function_count + 1 &&
            read_pointer(module, file, record) == header)
            return record;
    }
    return 0;
}

static unsigned read_version(const Module *module, const ElfFile *file)
{
    GElf_Shdr section;
    char text[32] = "";
    Cursor cursor = elf_file_find_section(file, ".go.buildinfo", &section)
                        ? cursor_after(module_cursor(module, section.sh_addr), VERSION_OFFSET)
                        : (Cursor){0};
    if (cursor.data)
        memcpy(text, cursor.data, MIN(cursor.left, sizeof text - 1));
    const char *start = strstr(text, "go1.");
    return start ? g_ascii_strtoull(start + strlen("go1."), NULL, 10) : 0;
}

static void read_record(GoTable *table, const Module *module, const ElfFile *file, uint64_t record)
{
    uint64_t word = module_word_size(module);
    uint64_t bss = record + MODULE_BSS_WORD * word,
             types = record + table->format.types_word * word;
    table->text_start = read_pointer(module, file, record + MODULE_TEXT_WORD * word);
    if (!table->program.version || table->program.version > NEWEST_VERSION)
        return;
    table->program.variables =
        (Range){read_pointer(module, file, bss), read_pointer(module, file, bss + word)};
    table->program.types =
        (Range){read_pointer(module, file, types), read_pointer(module, file, types + word)};
    table->function_data =
        module_cursor(module, read_pointer(module, file, types + TYPES_TO_FUNCTION_DATA * word));
}

GoTable *go_table_new(const Module *module, const ElfFile *file)
{
    size_t word = module_word_size(module);
    uint64_t address = find_header(module, file, word);
    if (!address)
        return NULL;
    Cursor start = module_cursor(module, address);
    Cursor header = cursor_after(start, HEADER_FIXED_SIZE);
    GoTable table = {cursor_uint32_at(start, 0) == MAGIC_GO_1_18 ? old_format : new_format,
                     .program.version = read_version(module, file)};
    table.function_count = cursor_read(&header, word);
    cursor_take(&header, 2 * word); /* the number of files, and the start of the code */
    table.text_start = read_pointer(module, file, address + HEADER_FIXED_SIZE + 2 * word);
    uint64_t record = find_record(module, file, address, table.function_count);
    if (record)
        read_record(&table, module, file, record);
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

static bool find_line(const GoTable *table, const Function *function, uint64_t address,
                      SourceLocation *location)
{
    uint32_t file_in_unit, number;
    if (!find_value(table, function, RECORD_FILES, address, &file_in_unit) ||
        !find_value(table, function, RECORD_LINES, address, &number))
        return false;
    uint64_t file_index = (uint64_t)cursor_uint32_at(function->record, RECORD_UNIT) + file_in_unit;
    location->file =
        cursor_string_at(table->file_names, cursor_uint32_at(table->unit_files, file_index * 4));
    location->line = number;
    return true;
}

static unsigned read_byte_before_end(const GoTable *table, const Function *function, size_t back)
{
    Cursor cursor = cursor_after(function->record, table->format.record_size - back);
    return cursor_read(&cursor, 1);
}

/* The offsets of its further value tables follow a record, and then those of its data. */
static Cursor find_data(const GoTable *table, const Function *function, unsigned index)
{
    uint64_t slot = (uint64_t)cursor_uint32_at(function->record, RECORD_TABLE_COUNT) + index;
    return index < read_byte_before_end(table, function, 1)
               ? cursor_after(
                     table->function_data,
                     cursor_uint32_at(function->record, table->format.record_size + 4 * slot))
               : (Cursor){0};
}

bool go_table_locate(const GoTable *table, uint64_t address, const char *function,
                     GArray *locations)
{
    const Format *format = &table->format;
    Function outer;
    SourceLocation location = {.language = "go"};
    if (!find_function(table, address, &outer) || !find_line(table, &outer, address, &location))
        return false;
    Cursor calls = cursor_uint32_at(outer.record, RECORD_TABLE_COUNT) > TABLE_INLINED
                       ? find_data(table, &outer, DATA_INLINED)
                       : (Cursor){0};
    uint32_t index;
    for (int depth = 0;
         calls.data && depth < MAX_INLINED &&
         find_value(table, &outer, format->record_size + TABLE_INLINED * sizeof index, address,
                    &index) &&
         index != UINT32_MAX;
         depth++) {
        Cursor call = cursor_after(calls, index * format->call_size);
        location.function =
            cursor_string_at(table->names, cursor_uint32_at(call, format->call_name));
        g_array_append_val(locations, location);
        address = outer.start + cursor_uint32_at(call, format->call_place);
        find_line(table, &outer, address, &location);
    }
    location.function = function;
    location.is_glue = find_data(table, &outer, DATA_WRAPPED).data;
    g_array_append_val(locations, location);
    return true;
}

bool go_table_find_frame(const GoTable *table, uint64_t address, GoFrame *frame)
{
    Function function;
    if (!find_function(table, address, &function))
        return false;
    unsigned flags = read_byte_before_end(table, &function, FLAGS_FROM_END);
    frame->is_outermost = flags & FLAG_OUTERMOST;
    frame->changes_stack = flags & FLAG_WRITES_SP;
    return go_table_find_function(table, address, &frame->function) &&
           find_value(table, &function, RECORD_SIZES, address, &frame->size);
}

uint64_t go_table_unwrap(const GoTable *table, uint64_t address)
{
    Function function;
    Cursor wrapped = find_function(table, address, &function)
                         ? find_data(table, &function, DATA_WRAPPED)
                         : (Cursor){0};
    return wrapped.data ? table->text_start + cursor_uint32_at(wrapped, 0) : address;
}

GoProgram go_table_describe(const GoTable *table)
{
    return table->program;
}
