#include "profile/catalog.h"

#include "profile/key.h"

#include <string.h>

typedef struct {
    GPtrArray *entries;
    GHashTable *ids; /* entry -> id, in tables whose equal entries are one */
} Table;

struct Catalog {
    GStringChunk *strings;
    Table tables[TABLE_COUNT];
    GArray *renamed;
};

DEFINE_KEY(module, ModuleInfo, wanted_debug_file)
DEFINE_KEY(frame, Frame, flags)
DEFINE_KEY(stack, Stack, frame)
DEFINE_KEY(sample, Sample, state)
DEFINE_KEY(note, Note, text)

static const struct {
    size_t size;
    GHashFunc hash;
    GEqualFunc equal;
} layouts[TABLE_COUNT] = {
    [TABLE_MODULES] = {sizeof(ModuleInfo), module_hash, module_equal},
    [TABLE_FRAMES] = {sizeof(Frame), frame_hash, frame_equal},
    [TABLE_STACKS] = {sizeof(Stack), stack_hash, stack_equal},
    [TABLE_SAMPLES] = {sizeof(Sample), sample_hash, sample_equal},
    [TABLE_NOTES] = {sizeof(Note), note_hash, note_equal},
    [TABLE_PROCESSES] = {sizeof(ProcessInfo), NULL, NULL},
    [TABLE_THREADS] = {sizeof(ThreadInfo), NULL, NULL},
    [TABLE_RUNS] = {sizeof(RunInfo), NULL, NULL},
};

Catalog *catalog_new(void)
{
    Catalog *catalog = g_new0(Catalog, 1);
    catalog->strings = g_string_chunk_new(1 << 16);
    catalog->renamed = g_array_new(false, false, sizeof(uint32_t));
    for (CatalogTable each = 0; each < TABLE_COUNT; each++) {
        Table *table = &catalog->tables[each];
        table->entries = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(table->entries, g_malloc0(layouts[each].size));
        if (layouts[each].hash)
            table->ids = g_hash_table_new(layouts[each].hash, layouts[each].equal);
    }
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    for (CatalogTable each = 0; each < TABLE_COUNT; each++) {
        g_clear_pointer(&catalog->tables[each].ids, g_hash_table_unref);
        g_ptr_array_unref(catalog->tables[each].entries);
    }
    g_array_unref(catalog->renamed);
    g_string_chunk_free(catalog->strings);
    g_free(catalog);
}

const char *catalog_string(Catalog *catalog, const char *text)
{
    if (!text)
        return NULL;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_string_chunk_insert_const(catalog->strings, valid);
}

static uint32_t add(Catalog *catalog, CatalogTable which, const void *entry)
{
    Table *table = &catalog->tables[which];
    uint32_t id = table->ids ? GPOINTER_TO_UINT(g_hash_table_lookup(table->ids, entry)) : 0;
    if (id)
        return id;
    void *copy = g_memdup2(entry, layouts[which].size);
    id = table->entries->len;
    g_ptr_array_add(table->entries, copy);
    if (table->ids)
        g_hash_table_insert(table->ids, copy, GUINT_TO_POINTER(id));
    return id;
}

static void *get(const Catalog *catalog, CatalogTable table, uint32_t id)
{
    return g_ptr_array_index(catalog->tables[table].entries, id);
}

uint32_t catalog_add_module(Catalog *catalog, const ModuleInfo *module)
{
    ModuleInfo entry = {
        .name = catalog_string(catalog, module->name),
        .path = catalog_string(catalog, module->path),
        .build_id = catalog_string(catalog, module->build_id),
        .wanted_debug_file = catalog_string(catalog, module->wanted_debug_file),
    };
    return add(catalog, TABLE_MODULES, &entry);
}

uint32_t catalog_add_frame(Catalog *catalog, const Frame *frame)
{
    Frame entry = *frame;
    entry.function = catalog_string(catalog, frame->function);
    entry.file = catalog_string(catalog, frame->file);
    return add(catalog, TABLE_FRAMES, &entry);
}

uint32_t catalog_add_stack(Catalog *catalog, uint32_t parent, uint32_t frame)
{
    return add(catalog, TABLE_STACKS, &(Stack){parent, frame});
}

uint32_t catalog_add_sample(Catalog *catalog, const Sample *sample)
{
    Sample entry = *sample;
    entry.object = catalog_string(catalog, sample->object);
    entry.call = catalog_string(catalog, sample->call);
    entry.wchan = catalog_string(catalog, sample->wchan);
    return add(catalog, TABLE_SAMPLES, &entry);
}

uint32_t catalog_add_note(Catalog *catalog, const char *topic, const char *text)
{
    Note entry = {catalog_string(catalog, topic), catalog_string(catalog, text)};
    return add(catalog, TABLE_NOTES, &entry);
}

uint32_t catalog_add_process(Catalog *catalog, const ProcessInfo *process)
{
    ProcessInfo entry = *process;
    entry.command = catalog_string(catalog, process->command);
    return add(catalog, TABLE_PROCESSES, &entry);
}

uint32_t catalog_add_thread(Catalog *catalog, const ThreadInfo *thread)
{
    ThreadInfo entry = *thread;
    entry.name = catalog_string(catalog, thread->name);
    return add(catalog, TABLE_THREADS, &entry);
}

uint32_t catalog_add_run(Catalog *catalog, const RunInfo *run)
{
    RunInfo entry = *run;
    entry.command = catalog_string(catalog, run->command);
    entry.host = catalog_string(catalog, run->host);
    entry.freeze = catalog_string(catalog, run->freeze);
    entry.started_at = catalog_string(catalog, run->started_at);
    entry.real_ns = entry.user_ns = entry.system_ns = -1;
    return add(catalog, TABLE_RUNS, &entry);
}

void catalog_rename_thread(Catalog *catalog, uint32_t thread, const char *name)
{
    ThreadInfo *entry = get(catalog, TABLE_THREADS, thread);
    entry->name = catalog_string(catalog, name);
    g_array_append_val(catalog->renamed, thread);
}

const GArray *catalog_renamed_threads(const Catalog *catalog)
{
    return catalog->renamed;
}

void catalog_end_run(Catalog *catalog, uint32_t run, int64_t real_ns, int64_t user_ns,
                     int64_t system_ns)
{
    RunInfo *entry = get(catalog, TABLE_RUNS, run);
    entry->real_ns = real_ns;
    entry->user_ns = user_ns;
    entry->system_ns = system_ns;
}

uint32_t catalog_count(const Catalog *catalog, CatalogTable table)
{
    return catalog->tables[table].entries->len - 1;
}

const void *catalog_entry(const Catalog *catalog, CatalogTable table, uint32_t id)
{
    return get(catalog, table, id);
}

const ModuleInfo *catalog_module(const Catalog *catalog, uint32_t id)
{
    return get(catalog, TABLE_MODULES, id);
}

const Frame *catalog_frame(const Catalog *catalog, uint32_t id)
{
    return get(catalog, TABLE_FRAMES, id);
}

const Stack *catalog_stack(const Catalog *catalog, uint32_t id)
{
    return get(catalog, TABLE_STACKS, id);
}

const Sample *catalog_sample(const Catalog *catalog, uint32_t id)
{
    return get(catalog, TABLE_SAMPLES, id);
}

const Note *catalog_note(const Catalog *catalog, uint32_t id)
{
    return get(catalog, TABLE_NOTES, id);
}

const ProcessInfo *catalog_process(const Catalog *catalog, uint32_t id)
{
    return get(catalog, TABLE_PROCESSES, id);
}

const ThreadInfo *catalog_thread(const Catalog *catalog, uint32_t id)
{
    return get(catalog, TABLE_THREADS, id);
}

const RunInfo *catalog_run(const Catalog *catalog, uint32_t id)
{
    return get(catalog, TABLE_RUNS, id);
}

const Frame *catalog_innermost_frame(const Catalog *catalog, uint32_t stack)
{
    return catalog_frame(catalog, catalog_stack(catalog, stack)->frame);
}

const ProcessInfo *catalog_process_of(const Catalog *catalog, uint32_t thread)
{
    return catalog_process(catalog, catalog_thread(catalog, thread)->process);
}
