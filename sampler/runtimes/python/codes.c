#include "sampler/runtimes/python/codes.h"

#include "sampler/runtimes/python/lines.h"

enum {
    MAX_CODES = 1 << 15,
    MAX_TABLE_SIZE = 4 << 20, /* about half a million lines in one function or module */
    CHECKED_TABLE_SIZE = 256
};

typedef struct {
    uint64_t name;
    uint64_t file;
    uint64_t table;
    int32_t first_line;
    int32_t first_traceable;
    uint64_t version; /* from 3.12 on, each new code object has its own */
} Header;

typedef struct {
    Code code;
    Header header;
    int64_t table_size;
    GString *table_start;
    uint64_t checked_at;
} Entry;

struct Codes {
    uint64_t type;
    GHashTable *entries; /* by address */
};

static void entry_free(Entry *entry)
{
    g_array_unref(entry->code.lines);
    g_string_free(entry->table_start, true);
    g_free(entry);
}

Codes *codes_new(uint64_t code_type)
{
    Codes *codes = g_new(Codes, 1);
    *codes =
        (Codes){code_type, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)entry_free)};
    return codes;
}

void codes_free(Codes *codes)
{
    g_hash_table_unref(codes->entries);
    g_free(codes);
}

static int32_t read_optional(const Heap *heap, uint64_t code, uint16_t offset)
{
    return offset ? excerpt_int(heap->memory, code + offset) : 0;
}

static Header read_header(const Heap *heap, uint64_t code)
{
    const PythonOffsets *at = heap->at;
    return (Header){
        .name = heap_word(heap, code + at->code_name),
        .file = heap_word(heap, code + at->code_file),
        .table = heap_word(heap, code + at->code_lines),
        .first_line = excerpt_int(heap->memory, code + at->code_first_line),
        .first_traceable = read_optional(heap, code, at->code_first_traceable),
        .version = (uint32_t)read_optional(heap, code, at->code_version),
    };
}

/* A loop that compiles and drops code gets the same addresses each time, for the strings too. */
static bool has_same_parts(const Heap *heap, const Entry *entry)
{
    const Header *header = &entry->header;
    g_autoptr(GString) part = g_string_sized_new(CHECKED_TABLE_SIZE);
    return object_read_text(heap, header->name, part) && g_str_equal(part->str, entry->code.name) &&
           object_read_text(heap, header->file, part) && g_str_equal(part->str, entry->code.file) &&
           object_read_bytes(heap, header->table, CHECKED_TABLE_SIZE, part) == entry->table_size &&
           g_string_equal(part, entry->table_start);
}

static bool has_type(const Heap *heap, uint64_t object, const char *wanted)
{
    char name[TYPE_NAME_MAX];
    object_name_type(heap, object, name);
    return g_str_equal(name, wanted);
}

static Entry *read_entry(const Heap *heap, const Header *header)
{
    g_autoptr(GString) name = g_string_new(NULL), file = g_string_new(NULL),
                       table = g_string_new(NULL);
    if (!has_type(heap, header->table, "bytes") || !object_read_text(heap, header->name, name) ||
        !object_read_text(heap, header->file, file))
        return NULL;
    int64_t size = object_read_bytes(heap, header->table, MAX_TABLE_SIZE, table);
    if (size < 0)
        return NULL;
    Cursor whole = {.data = (uint8_t *)table->str, .left = size > MAX_TABLE_SIZE ? 0 : size};
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){
        .code = {g_intern_string(name->str), g_intern_string(file->str),
                 lines_decode(heap->layout->minor, whole, header->first_line),
                 (uint32_t)header->first_traceable * sizeof(uint16_t)},
        .header = *header,
        .table_size = size,
        .table_start = g_string_new_len(table->str, MIN(size, CHECKED_TABLE_SIZE)),
    };
    return entry;
}

const Code *codes_find(Codes *codes, const Heap *heap, uint64_t address, uint64_t pause)
{
    Entry *entry = g_hash_table_lookup(codes->entries, GSIZE_TO_POINTER(address));
    if (entry && entry->checked_at == pause)
        return &entry->code;
    if (object_type(heap, address) != codes->type)
        return NULL;
    Header header = read_header(heap, address);
    if (!entry || memcmp(&header, &entry->header, sizeof header) != 0 ||
        !(header.version || has_same_parts(heap, entry))) {
        if (!(entry = read_entry(heap, &header)))
            return NULL;
        if (g_hash_table_size(codes->entries) >= MAX_CODES)
            g_hash_table_remove_all(codes->entries);
        g_hash_table_insert(codes->entries, GSIZE_TO_POINTER(address), entry);
    }
    entry->checked_at = pause;
    return &entry->code;
}
