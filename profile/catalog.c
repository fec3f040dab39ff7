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
    GArray *relabelled;
    GHashTable *running_names; /* by a file's name */
};

DEFINE_KEY(module, ModuleInfo, wanted_debug_file)
DEFINE_KEY(frame, Frame, flags)
DEFINE_KEY(stack, Stack, frame)
DEFINE_KEY(sample, Sample, state)
DEFINE_KEY(note, Note, text)

static const struct {
    size_t size;
    size_t strings; /* how many it starts with */
    GHashFunc hash;
    GEqualFunc equal;
} layouts[TABLE_COUNT] = {
    [TABLE_MODULES] = {sizeof(ModuleInfo), 4, module_hash, module_equal},
    [TABLE_FRAMES] = {sizeof(Frame), 3, frame_hash, frame_equal},
    [TABLE_STACKS] = {sizeof(Stack), 0, stack_hash, stack_equal},
    [TABLE_SAMPLES] = {sizeof(Sample), 5, sample_hash, sample_equal},
    [TABLE_NOTES] = {sizeof(Note), 2, note_hash, note_equal},
    [TABLE_PROCESSES] = {sizeof(ProcessInfo), 3, NULL, NULL},
    [TABLE_THREADS] = {sizeof(ThreadInfo), 1, NULL, NULL},
    [TABLE_RUNS] = {sizeof(RunInfo), 5, NULL, NULL},
};

Catalog *catalog_new(void)
{
    Catalog *catalog = g_new0(Catalog, 1);
    catalog->strings = g_string_chunk_new(1 << 16);
    catalog->renamed = g_array_new(false, false, sizeof(uint32_t));
    catalog->relabelled = g_array_new(false, false, sizeof(uint32_t));
    catalog->running_names = g_hash_table_new(g_str_hash, g_str_equal);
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
    g_array_unref(catalog->relabelled);
    g_hash_table_unref(catalog->running_names);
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

static void note_running_name(Catalog *catalog, const ProcessInfo *process)
{
    const char *file = process->file ?: process->command;
    const char *before = file ? g_hash_table_lookup(catalog->running_names, file) : NULL;
    if (file)
        g_hash_table_insert(
            catalog->running_names, (void *)file,
            (void *)(!before || before == process->command ? process->command : file));
}

const char *catalog_running_name(const Catalog *catalog, const char *module_name)
{
    return module_name ? g_hash_table_lookup(catalog->running_names, module_name) ?: module_name
                       : NULL;
}

uint32_t catalog_add(Catalog *catalog, CatalogTable which, const void *entry)
{
    Table *table = &catalog->tables[which];
    CatalogEntry wanted;
    memcpy(&wanted, entry, layouts[which].size);
    for (size_t i = 0; i < layouts[which].strings; i++)
        wanted.strings[i] = catalog_string(catalog, wanted.strings[i]);
    if (which == TABLE_PROCESSES)
        note_running_name(catalog, &wanted.process);
    if (which == TABLE_RUNS)
        wanted.run.real_ns = wanted.run.user_ns = wanted.run.system_ns = -1;
    uint32_t id = table->ids ? GPOINTER_TO_UINT(g_hash_table_lookup(table->ids, &wanted)) : 0;
    if (id)
        return id;
    id = table->entries->len;
    g_ptr_array_add(table->entries, g_memdup2(&wanted, layouts[which].size));
    if (table->ids)
        g_hash_table_insert(table->ids, table->entries->pdata[id], GUINT_TO_POINTER(id));
    return id;
}

uint32_t catalog_add_stack(Catalog *catalog, uint32_t parent, uint32_t frame)
{
    return catalog_add(catalog, TABLE_STACKS, &(Stack){parent, frame});
}

uint32_t catalog_add_note(Catalog *catalog, const char *topic, const char *text)
{
    return catalog_add(catalog, TABLE_NOTES, &(Note){topic, text});
}

void catalog_rename_thread(Catalog *catalog, uint32_t thread, const char *name)
{
    ThreadInfo *entry = (ThreadInfo *)catalog_entry(catalog, TABLE_THREADS, thread);
    entry->name = catalog_string(catalog, name);
    g_array_append_val(catalog->renamed, thread);
}

const GArray *catalog_renamed_threads(const Catalog *catalog)
{
    return catalog->renamed;
}

void catalog_relabel_process(Catalog *catalog, uint32_t process, const char *label)
{
    ProcessInfo *entry = (ProcessInfo *)catalog_entry(catalog, TABLE_PROCESSES, process);
    entry->label = catalog_string(catalog, label);
    g_array_append_val(catalog->relabelled, process);
}

const GArray *catalog_relabelled_processes(const Catalog *catalog)
{
    return catalog->relabelled;
}

void catalog_mark_outliving(Catalog *catalog, uint32_t process)
{
    ((ProcessInfo *)catalog_entry(catalog, TABLE_PROCESSES, process))->outlived = true;
}

void catalog_end_run(Catalog *catalog, uint32_t run, int64_t real_ns, int64_t user_ns,
                     int64_t system_ns)
{
    RunInfo *entry = (RunInfo *)catalog_entry(catalog, TABLE_RUNS, run);
    entry->real_ns = real_ns;
    entry->user_ns = user_ns;
    entry->system_ns = system_ns;
}

uint32_t catalog_count(const Catalog *catalog, CatalogTable table)
{
    return catalog->tables[table].entries->len - 1;
}

size_t catalog_entry_size(CatalogTable table)
{
    return layouts[table].size;
}

const void *catalog_entry(const Catalog *catalog, CatalogTable table, uint32_t id)
{
    return catalog->tables[table].entries->pdata[id];
}

const Frame *catalog_innermost_frame(const Catalog *catalog, uint32_t stack)
{
    return catalog_frame(catalog, catalog_stack(catalog, stack)->frame);
}

GPtrArray *catalog_frames(const Catalog *catalog, uint32_t stack)
{
    GPtrArray *frames = g_ptr_array_new();
    for (uint32_t at = stack; at; at = catalog_stack(catalog, at)->parent)
        g_ptr_array_set_size(frames, (int)frames->len + 1);
    for (guint left = frames->len; left; stack = catalog_stack(catalog, stack)->parent)
        frames->pdata[--left] = (void *)catalog_innermost_frame(catalog, stack);
    return frames;
}

const ProcessInfo *catalog_process_of(const Catalog *catalog, uint32_t thread)
{
    return catalog_process(catalog, catalog_thread(catalog, thread)->process);
}
