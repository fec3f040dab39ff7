#include "sampler/resolve/resolver.h"

#include "sampler/linux/clock.h"
#include "sampler/resolve/waits/classify.h"

typedef struct {
    Classified classified;
    Change last;
} ThreadMemory;

typedef struct {
    JitMap *jit;
    unsigned threads;
} ProcessMemory;

struct Interpreter {
    Catalog *catalog;
    uint32_t run;
    Symbolizer *symbolizer;
    AddressCache *addresses;
    Namer *namer;
    Classifier *classifier;
    GArray *threads;        /* of ThreadMemory, by id */
    GArray *processes;      /* of ProcessMemory, by id */
    GHashTable *seen_whole; /* stacks that some untorn copy has given */
    GArray *walk;
    GArray *changes;
};

static void process_memory_clear(void *process)
{
    g_clear_pointer(&((ProcessMemory *)process)->jit, jit_map_free);
}

Interpreter *interpreter_new(Catalog *catalog, uint32_t run, const Rules *rules,
                             const SymbolizerOptions *options)
{
    Interpreter *interpreter = g_new0(Interpreter, 1);
    interpreter->catalog = catalog;
    interpreter->run = run;
    interpreter->symbolizer = symbolizer_new(options);
    interpreter->addresses = address_cache_new(interpreter->symbolizer);
    interpreter->namer = namer_new(catalog, interpreter->symbolizer, rules);
    interpreter->classifier = classifier_new(catalog, interpreter->namer);
    interpreter->threads = g_array_set_size(g_array_new(false, true, sizeof(ThreadMemory)), 1);
    interpreter->processes = g_array_set_size(g_array_new(false, true, sizeof(ProcessMemory)), 1);
    g_array_set_clear_func(interpreter->processes, process_memory_clear);
    interpreter->seen_whole = g_hash_table_new(NULL, NULL);
    interpreter->walk = g_array_new(false, false, sizeof(WalkFrame));
    interpreter->changes = g_array_new(false, false, sizeof(Change));
    return interpreter;
}

void interpreter_free(Interpreter *interpreter)
{
    classifier_free(interpreter->classifier);
    namer_free(interpreter->namer);
    address_cache_free(interpreter->addresses);
    symbolizer_free(interpreter->symbolizer);
    g_array_unref(interpreter->threads);
    g_array_unref(interpreter->processes);
    g_hash_table_unref(interpreter->seen_whole);
    g_array_unref(interpreter->walk);
    g_array_unref(interpreter->changes);
    g_free(interpreter);
}

static ProcessMemory *process_of(const Interpreter *interpreter, uint32_t thread)
{
    return &g_array_index(interpreter->processes, ProcessMemory,
                          catalog_thread(interpreter->catalog, thread)->process);
}

static void add_process(Interpreter *interpreter, const ProcessNews *news)
{
    catalog_add_process(interpreter->catalog,
                        &(ProcessInfo){news->command, news->pid, interpreter->run});
    g_autofree char *path =
        g_strdup_printf("/proc/%d/root/tmp/perf-%d.map", news->pid, news->inner_pid);
    int64_t started_ns = clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) + news->started_ns;
    ProcStatus status = {0};
    procfs_read_status((Task){news->pid, news->pid}, NULL, &status);
    ProcessMemory process = {.jit = jit_map_new(path, started_ns / NS_PER_SECOND - 1, status.uid)};
    g_array_append_val(interpreter->processes, process);
}

void interpreter_add_notes(Interpreter *interpreter, const Batch *batch)
{
    for (guint i = 0; i < batch->notes->len; i++) {
        const BatchNote *note = &g_array_index(batch->notes, BatchNote, i);
        catalog_add_note(interpreter->catalog, note->topic, note->text);
    }
}

static void add_news(Interpreter *interpreter, const Batch *batch)
{
    Catalog *catalog = interpreter->catalog;
    for (guint i = 0; i < batch->processes->len; i++)
        add_process(interpreter, &g_array_index(batch->processes, ProcessNews, i));
    for (guint i = 0; i < batch->threads->len; i++) {
        const ThreadNews *news = &g_array_index(batch->threads, ThreadNews, i);
        if (news->id < interpreter->threads->len) {
            catalog_rename_thread(catalog, news->id, news->name);
            continue;
        }
        catalog_add_thread(catalog,
                           &(ThreadInfo){news->name, news->started_ns, news->process, news->tid});
        g_array_set_size(interpreter->threads, news->id + 1);
        process_of(interpreter, news->id)->threads++;
    }
    interpreter_add_notes(interpreter, batch);
}

/* The registers of a torn snapshot are right, but its stack may be part old and part new. It is
 * believed only if it gives a stack that has been seen whole. */
static Classified classify(Interpreter *interpreter, const Observation *observation, bool *hinted)
{
    const Snapshot *snapshot = observation->snapshot;
    JitMap *jit = process_of(interpreter, observation->thread)->jit;
    StackEnd end = walk_snapshot(interpreter->addresses, snapshot, interpreter->walk, hinted);
    uint32_t stack = namer_add_stack(interpreter->namer, interpreter->walk, jit);
    if (!snapshot->torn) {
        g_hash_table_add(interpreter->seen_whole, GUINT_TO_POINTER(stack));
    } else if (stack && !g_hash_table_contains(interpreter->seen_whole, GUINT_TO_POINTER(stack))) {
        g_array_set_size(interpreter->walk, 1);
        stack = namer_add_stack(interpreter->namer, interpreter->walk, jit);
        end = STACK_MOVED;
    }
    return classify_snapshot(interpreter->classifier, snapshot, stack, end);
}

static void observe(Interpreter *interpreter, const Observation *observation, bool *hinted)
{
    ThreadMemory *thread = &g_array_index(interpreter->threads, ThreadMemory, observation->thread);
    Change change = {.thread = observation->thread, .ran = observation->ran};
    if (observation->gone) {
        ProcessMemory *process = process_of(interpreter, observation->thread);
        if (--process->threads == 0)
            process_memory_clear(process);
    } else {
        if (observation->snapshot)
            thread->classified = classify(interpreter, observation, hinted);
        classify_claim(interpreter->classifier, thread->classified, &observation->claim, &change);
    }
    if (change.ran || change.sample != thread->last.sample || change.link != thread->last.link ||
        change.holder != thread->last.holder)
        g_array_append_val(interpreter->changes, change);
    thread->last = change;
}

Pause interpreter_read(Interpreter *interpreter, const Batch *batch, bool *hinted)
{
    add_news(interpreter, batch);
    g_array_set_size(interpreter->changes, 0);
    for (guint i = 0; i < batch->observations->len; i++)
        observe(interpreter, &g_array_index(batch->observations, Observation, i), hinted);
    Pause pause = batch->pause;
    pause.changes = (const Change *)interpreter->changes->data;
    pause.change_count = interpreter->changes->len;
    pause.usages = (const Usage *)batch->usages->data;
    pause.usage_count = batch->usages->len;
    pause.stops_us = (const uint32_t *)batch->stops_us->data;
    pause.stop_count = batch->stops_us->len;
    return pause;
}
