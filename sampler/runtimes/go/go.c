/* Go as a runtime. Its code is native, so it adds only goroutines that have no thread, and the
 * stack of one whose thread has switched to its own. Nothing is stopped for either. */
#include "sampler/runtimes/go/census.h"
#include "sampler/runtimes/go/stacks.h"

enum {
    MAX_THREADS = 1 << 17,
    BATCH = 16, /* records, which must still hold when their stacks are read */
    TRIES = 2
};

typedef struct {
    GoLayout layout;
    Census *census;
    GoPlaces *places;
    GHashTable *threads; /* from a tid to the runtime's record */
    GHashTable *groups;  /* from a start to its name */
} Go;

/* Each record leads to all older ones. */
static void learn_threads(Go *go, Excerpt *memory)
{
    g_autoptr(GHashTable) seen = census_take_threads(go->census);
    g_autoptr(GList) records = g_hash_table_get_keys(seen);
    if (g_hash_table_size(go->threads) >= MAX_THREADS)
        g_hash_table_remove_all(go->threads);
    for (const GList *each = records; each; each = each->next) {
        for (uint64_t m = GPOINTER_TO_SIZE(each->data), left = MAX_THREADS; m && left--;
             m = excerpt_word(memory, m + go->layout.at.m_next)) {
            void *tid = GINT_TO_POINTER(excerpt_int(memory, m + go->layout.at.m_tid));
            if (g_hash_table_lookup(go->threads, tid) == GSIZE_TO_POINTER(m))
                break;
            g_hash_table_insert(go->threads, tid, GSIZE_TO_POINTER(m));
        }
    }
}

static void close_go(void *instance)
{
    Go *go = instance;
    g_hash_table_unref(go->groups);
    g_hash_table_unref(go->threads);
    g_hash_table_unref(go->places);
    census_free(go->census);
    g_free(go->layout.table);
    g_free(go);
}

static void *open_go(const Mappings *mappings, const CodeRegion *region, Excerpt *memory,
                     char **unknown)
{
    (void)mappings;
    GoLayout layout;
    if (!go_layout_read(region, memory, &layout, unknown)) {
        g_free(layout.table);
        return NULL;
    }
    Go go = {layout, census_new(), go_places_new(), g_hash_table_new(NULL, NULL),
             g_hash_table_new(NULL, NULL)};
    census_update(go.census, &go.layout, memory, 0);
    learn_threads(&go, memory);
    return g_memdup2(&go, sizeof go);
}

static bool may_run(void *instance, const Snapshot *snapshot, int tid)
{
    (void)snapshot;
    return g_hash_table_contains(((const Go *)instance)->threads, GINT_TO_POINTER(tid));
}

static LanguageStack read_stack(void *instance, const Visit *visit)
{
    const Go *go = instance;
    const GoFields *at = &go->layout.at;
    uint64_t m = GPOINTER_TO_SIZE(g_hash_table_lookup(go->threads, GINT_TO_POINTER(visit->tid)));
    uint64_t g = excerpt_word(visit->memory, m + at->m_g);
    uint8_t bytes[GO_MAX_G_SIZE];
    if (excerpt_int(visit->memory, m + at->m_tid) != visit->tid ||
        !excerpt_read(visit->memory, g, bytes, go->layout.g_size))
        return (LanguageStack){0};
    GoRecord record = go_record_decode(&go->layout, g, bytes);
    uint64_t sp = visit->snapshot->registers.values[REGISTER_SP];
    LanguageTask task = {0};
    if (sp < record.stack.start || sp >= record.stack.end)
        go_stack_read(go->places, &go->layout, visit->memory, &record, &task);
    return (LanguageStack){.callers = task.callers, .end = task.end};
}

static const char *name_group(const Go *go, uint64_t start)
{
    const char *name = g_hash_table_lookup(go->groups, GSIZE_TO_POINTER(start));
    Symbol function = {.name = "goroutine"};
    if (name)
        return name;
    go_table_find_function(go->layout.table,
                           go_table_unwrap(go->layout.table, start - go->layout.bias), &function);
    name = g_str_equal(function.name, "runtime.main") ? "main.main" : function.name;
    for (const char *at = name; *at && *at != '['; at++)
        name = *at == '/' ? at + 1 : name;
    g_hash_table_insert(go->groups, GSIZE_TO_POINTER(start),
                        (void *)(name = g_intern_string(name)));
    return name;
}

static bool has_no_thread(const GoRecord *record)
{
    return record->state == GO_PARKED || record->state == GO_QUEUED;
}

static void read_task(Go *go, const Visit *visit, Goroutine *goroutine, GArray *tasks)
{
    LanguageTask *task = &goroutine->task;
    const GoRecord *record = &goroutine->record;
    for (int i = 0; i < TRIES && has_no_thread(record) && !task->callers; i++) {
        GoRecord after = go_stack_read(go->places, &go->layout, visit->memory, record, task);
        if (!task->callers)
            census_note(go->census, goroutine, &after, visit->pause);
    }
    if (record->state == GO_DEAD)
        return;
    task->identity = record->id;
    task->group = name_group(go, record->start);
    task->is_on_thread = !has_no_thread(record);
    task->is_queued = record->state == GO_QUEUED;
    g_array_append_vals(tasks, task, 1);
    task->has_run = false;
}

static void read_tasks(void *instance, const Visit *visit, guint most, GArray *tasks)
{
    Go *go = instance;
    census_update(go->census, &go->layout, visit->memory, visit->pause);
    g_autoptr(GPtrArray) chosen = census_choose(go->census, most);
    for (guint first = 0; first < chosen->len; first += BATCH) {
        Goroutine **batch = (Goroutine **)chosen->pdata + first;
        GoRecord records[BATCH];
        guint count = MIN(chosen->len - first, BATCH);
        for (guint i = 0; i < count; i++)
            records[i].address = batch[i]->record.address;
        go_records_read(&go->layout, visit->memory, records, count);
        for (guint i = 0; i < count; i++) {
            census_note(go->census, batch[i], &records[i], visit->pause);
            read_task(go, visit, batch[i], tasks);
        }
    }
    learn_threads(go, visit->memory);
}

const Runtime go_runtime = {
    .open = open_go,
    .close = close_go,
    .may_run = may_run,
    .read_stack = read_stack,
    .read_tasks = read_tasks,
};
