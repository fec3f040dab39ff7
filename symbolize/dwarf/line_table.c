#include "symbolize/dwarf/line_table.h"

#include "symbolize/cursor.h"
#include "symbolize/range.h"
#include "symbolize/range_index.h"

#include <dwarf.h>

typedef struct {
    const char *name;
    uint64_t directory;
    char *path; /* joined on first use */
} FileEntry;

typedef struct {
    uint64_t address;
    uint32_t file;
    uint32_t line;
} Row;

/* Where in the line program a sequence is. Its rows are decoded when it is first asked for. */
typedef struct {
    Cursor program;
    GArray *rows;
} Sequence;

struct LineTable {
    const char *compilation_directory;
    GArray *directories; /* of FileEntry */
    GArray *files;
    GArray *sequences;
    RangeIndex *ranges; /* values index `sequences` */

    size_t offset_size;
    uint64_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    const uint8_t *operand_counts;
};

static void read_field(const LineTable *table, const LineSource *source, Cursor *header,
                       uint64_t form, const char **text, uint64_t *number)
{
    switch (form) {
    case DW_FORM_string:
        *text = cursor_read_string(header);
        break;
    case DW_FORM_line_strp:
    case DW_FORM_strp:
        *text = cursor_string_at(
            cursor_at(form == DW_FORM_strp ? source->strings : source->line_strings, 0),
            cursor_read(header, table->offset_size));
        break;
    case DW_FORM_udata:
        *number = cursor_read_varint(header);
        break;
    case DW_FORM_data1:
    case DW_FORM_data2:
        *number = cursor_read(header, form == DW_FORM_data1 ? 1 : 2);
        break;
    case DW_FORM_data4:
    case DW_FORM_data8:
        *number = cursor_read(header, form == DW_FORM_data4 ? 4 : 8);
        break;
    case DW_FORM_data16:
        cursor_take(header, 16);
        break;
    case DW_FORM_block:
        cursor_take(header, cursor_read_varint(header));
        break;
    default:
        *header = (Cursor){.failed = true};
    }
}

/* Version 5 describes the fields of an entry, and then lists the entries. */
static void read_described_entries(const LineTable *table, const LineSource *source, Cursor *header,
                                   GArray *entries)
{
    uint64_t field_count = cursor_read(header, 1);
    Cursor description = *header;
    for (uint64_t i = 0; i < 2 * field_count; i++)
        cursor_read_varint(header);
    uint64_t count = cursor_read_varint(header);
    for (uint64_t i = 0; i < count && field_count && !header->failed; i++) {
        FileEntry entry = {0};
        Cursor fields = description;
        for (uint64_t j = 0; j < field_count; j++) {
            uint64_t meaning = cursor_read_varint(&fields), number = 0;
            const char *text = NULL;
            read_field(table, source, header, cursor_read_varint(&fields), &text, &number);
            if (meaning == DW_LNCT_path)
                entry.name = text;
            else if (meaning == DW_LNCT_directory_index)
                entry.directory = number;
        }
        g_array_append_val(entries, entry);
    }
}

/* Before version 5, entries count from 1 and end with an empty name. */
static void read_plain_entries(Cursor *header, GArray *entries, bool are_files)
{
    FileEntry entry = {0};
    g_array_append_val(entries, entry);
    while ((entry.name = cursor_read_string(header)) && *entry.name) {
        if (are_files) {
            entry.directory = cursor_read_varint(header);
            cursor_read_varint(header); /* time */
            cursor_read_varint(header); /* size */
        }
        g_array_append_val(entries, entry);
    }
}

/* Returns the line program that follows the header. */
static Cursor read_header(LineTable *table, const LineSource *source, uint64_t offset)
{
    Cursor section = cursor_at(source->lines, offset);
    uint64_t length = cursor_read(&section, 4);
    table->offset_size = length == UINT32_MAX ? 8 : 4;
    Cursor unit = cursor_split(&section, length == UINT32_MAX ? cursor_read(&section, 8) : length);
    uint64_t version = cursor_read(&unit, 2);
    cursor_take(&unit, version >= 5 ? 2 : 0); /* sizes of an address and a segment */
    Cursor header = cursor_split(&unit, cursor_read(&unit, table->offset_size));
    table->instruction_size = cursor_read(&header, 1);
    cursor_take(&header, version >= 4 ? 2 : 1); /* operations per instruction, default_is_stmt */
    table->line_base = (int8_t)cursor_read(&header, 1);
    table->line_range = (uint8_t)cursor_read(&header, 1);
    table->opcode_base = (uint8_t)cursor_read(&header, 1);
    table->operand_counts = cursor_take(&header, table->opcode_base - 1U);
    if (header.failed || version < 2 || version > 5 || !table->line_range)
        return (Cursor){.failed = true};
    if (version >= 5) {
        read_described_entries(table, source, &header, table->directories);
        read_described_entries(table, source, &header, table->files);
    } else {
        read_plain_entries(&header, table->directories, false);
        read_plain_entries(&header, table->files, true);
    }
    return unit;
}

typedef enum {
    STEP_NOTHING,
    STEP_ROW,
    STEP_END_OF_SEQUENCE,
} Step;

static Step run_extended_opcode(Cursor *program, Row *state)
{
    Cursor operands = cursor_split(program, cursor_read_varint(program));
    uint64_t opcode = cursor_read(&operands, 1);
    if (opcode == DW_LNE_set_address)
        state->address = cursor_read(&operands, operands.left);
    return opcode == DW_LNE_end_sequence ? STEP_END_OF_SEQUENCE : STEP_NOTHING;
}

static Step run_opcode(const LineTable *table, Cursor *program, Row *state)
{
    int opcode = (int)cursor_read(program, 1);
    if (opcode >= table->opcode_base) {
        int special = opcode - table->opcode_base;
        state->address += table->instruction_size * (special / table->line_range);
        state->line += table->line_base + special % table->line_range;
        return STEP_ROW;
    }
    switch (opcode) {
    case 0:
        return run_extended_opcode(program, state);
    case DW_LNS_copy:
        return STEP_ROW;
    case DW_LNS_advance_pc:
        state->address += table->instruction_size * cursor_read_varint(program);
        break;
    case DW_LNS_const_add_pc:
        state->address +=
            table->instruction_size * ((255 - table->opcode_base) / table->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += cursor_read(program, 2);
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)cursor_read_leb128(program, true);
        break;
    case DW_LNS_set_file:
        state->file = (uint32_t)cursor_read_varint(program);
        break;
    default:
        for (unsigned i = 0; i < table->operand_counts[opcode - 1]; i++)
            cursor_read_varint(program);
    }
    return STEP_NOTHING;
}

/* Returns the addresses that the sequence covers, and appends to `rows` if that is given. */
static Range run_sequence(const LineTable *table, Cursor *program, GArray *rows)
{
    Row state = {.file = 1, .line = 1};
    uint64_t start = UINT64_MAX;
    while (program->left) {
        Step step = run_opcode(table, program, &state);
        if (step == STEP_END_OF_SEQUENCE)
            return (Range){.start = start, .end = state.address};
        if (step != STEP_ROW)
            continue;
        start = MIN(start, state.address);
        if (rows)
            g_array_append_val(rows, state);
    }
    return (Range){0};
}

static void clear_file_entry(void *entry)
{
    g_free(((FileEntry *)entry)->path);
}

static void clear_sequence(void *sequence)
{
    g_clear_pointer(&((Sequence *)sequence)->rows, g_array_unref);
}

LineTable *line_table_new(const LineSource *source, uint64_t offset, const char *directory)
{
    LineTable *table = g_new0(LineTable, 1);
    table->compilation_directory = directory;
    table->directories = g_array_new(false, false, sizeof(FileEntry));
    table->files = g_array_new(false, false, sizeof(FileEntry));
    g_array_set_clear_func(table->files, clear_file_entry);
    table->sequences = g_array_new(false, false, sizeof(Sequence));
    g_array_set_clear_func(table->sequences, clear_sequence);
    table->ranges = range_index_new();

    for (Cursor program = read_header(table, source, offset); program.left;) {
        Sequence sequence = {.program = program};
        Range range = run_sequence(table, &program, NULL);
        if (range.start < source->code_start || range.start >= range.end)
            continue;
        range_index_add(table->ranges, range.start, range.end, table->sequences->len);
        g_array_append_val(table->sequences, sequence);
    }
    range_index_sort(table->ranges);
    return table;
}

void line_table_free(LineTable *table)
{
    g_array_unref(table->directories);
    g_array_unref(table->files);
    g_array_unref(table->sequences);
    g_array_unref(table->ranges);
    g_free(table);
}

bool line_table_find(LineTable *table, uint64_t address, uint64_t *file, unsigned *line)
{
    const IndexedRange *range = range_index_find(table->ranges, address);
    if (!range)
        return false;
    Sequence *sequence = &g_array_index(table->sequences, Sequence, range->value);
    if (!sequence->rows) {
        sequence->rows = g_array_new(false, false, sizeof(Row));
        run_sequence(table, &sequence->program, sequence->rows);
    }
    size_t low = 0, high = sequence->rows->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (g_array_index(sequence->rows, Row, middle).address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;
    const Row *row = &g_array_index(sequence->rows, Row, low - 1);
    *file = row->file;
    *line = row->line;
    return true;
}

static char *join_path(const LineTable *table, const FileEntry *file)
{
    if (g_path_is_absolute(file->name))
        return g_strdup(file->name);
    const char *directory = NULL;
    if (file->directory < table->directories->len)
        directory = g_array_index(table->directories, FileEntry, file->directory).name;
    /* Directory 0 is the compilation directory itself, which may be relative. */
    bool is_whole = directory && (g_path_is_absolute(directory) || file->directory == 0);
    const char *base = is_whole ? NULL : table->compilation_directory;
    return g_build_filename(base ? base : "", directory ? directory : "", file->name, NULL);
}

const char *line_table_path(LineTable *table, uint64_t file)
{
    if (file >= table->files->len)
        return NULL;
    FileEntry *entry = &g_array_index(table->files, FileEntry, file);
    if (!entry->path && entry->name)
        entry->path = join_path(table, entry);
    return entry->path;
}
