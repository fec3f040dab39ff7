#include "sampler/resolve/resolver.h"

#include "sampler/resolve/merge.h"
#include "sampler/resolve/sightings.h"
#include "sampler/resolve/waits/classify.h"

typedef struct {
    Classified classified;
    Change last;
    Sightings *sightings;
} ThreadMemory;

/* The names of generated code are read through one thread, and last as long as that does. A process
 * can outlive all the threads that are known, and /proc shows no root for a leader that has exited.
 */
typedef struct {
    ProcessNews news;
    JitMap *jit;
    uint32_t jit_thread;
} ProcessMemory;

struct Resolver {
    Catalog *catalog;
    uint32_t run;
    FrameMode frames;
    NoticeFunc on_notice;
    Symbolizer *symbolizer;
    AddressCache *addresses;
    Namer *namer;
    Classifier *classifier;
    GArray *threads;        /* of ThreadMemory, by id */
    GArray *processes;      /* of ProcessMemory, by id */
    GHashTable *seen_whole; /* stacks that some untorn copy has given */
    GArray *walk;
    GArray *changes;
    GArray *starts;
};

static void thread_memory_clear(void *thread)
{
    g_clear_pointer(&((ThreadMemory *)thread)->sightings, sightings_free);
}

static void process_memory_clear(void *process)
{
    g_clear_pointer(&((ProcessMemory *)process)->jit, jit_map_free);
}

Resolver *resolver_new(Catalog *catalog, uint32_t run, const Rules *rules, FrameMode frames,
                       const SymbolizerOptions *options, NoticeFunc on_notice)
{
    Resolver *resolver = g_new0(Resolver, 1);
    resolver->catalog = catalog;
    resolver->run = run;
    resolver->frames = frames;
    resolver->on_notice = on_notice;
    resolver->symbolizer = symbolizer_new(options);
    resolver->addresses = address_cache_new(resolver->symbolizer);
    resolver->namer = namer_new(catalog, resolver->symbolizer, rules, on_notice);
    resolver->classifier = classifier_new(catalog, resolver->namer);
    resolver->threads = g_array_set_size(g_array_new(false, true, sizeof(ThreadMemory)), 1);
    resolver->processes = g_array_set_size(g_array_new(false, true, sizeof(ProcessMemory)), 1);
    g_array_set_clear_func(resolver->threads, thread_memory_clear);
    g_array_set_clear_func(resolver->processes, process_memory_clear);
    resolver->seen_whole = g_hash_table_new(NULL, NULL);
    resolver->walk = g_array_new(false, false, sizeof(WalkFrame));
    resolver->changes = g_array_new(false, false, sizeof(Change));
    resolver->starts = g_array_new(false, false, sizeof(Start));
    return resolver;
}

void resolver_free(Resolver *resolver)
{
    classifier_free(resolver->classifier);
    namer_free(resolver->namer);
    address_cache_free(resolver->addresses);
    symbolizer_free(resolver->symbolizer);
    g_array_unref(resolver->threads);
    g_array_unref(resolver->processes);
    g_hash_table_unref(resolver->seen_whole);
    g_array_unref(resolver->walk);
    g_array_unref(resolver->changes);
    g_array_unref(resolver->starts);
    g_free(resolver);
}

static ProcessMemory *process_of(const Resolver *resolver, uint32_t thread)
{
    return &g_array_index(resolver->processes, ProcessMemory,
                          catalog_thread(resolver->catalog, thread)->process);
}

static void add_process(Resolver *resolver, const ProcessNews *news)
{
    catalog_add_process(resolver->catalog, &(ProcessInfo){.command = news->command,
                                                          .label = news->label,
                                                          .file = *news->file ? news->file : NULL,
                                                          .pid = news->pid,
                                                          .parent = news->parent,
                                                          .run = resolver->run,
                                                          .uid = news->uid});
    g_array_append_vals(resolver->processes, &(ProcessMemory){.news = *news}, 1);
}

static JitMap *jit_map_of(const Resolver *resolver, const Observation *observation)
{
    ProcessMemory *process = process_of(resolver, observation->thread);
    if (!process->jit) {
        const ProcessNews *news = &process->news;
        g_autofree char *path = g_strdup_printf("/proc/%d/root/tmp/perf-%d.map",
                                                observation->snapshot->task.tid, news->inner_pid);
        process->jit = jit_map_new(path, news->started_at - 1, news->uid);
        process->jit_thread = observation->thread;
    }
    return process->jit;
}

void resolver_add_notes(Resolver *resolver, const Batch *batch)
{
    for (guint i = 0; i < batch->notices->len; i++)
        resolver->on_notice(resolver->catalog, &g_array_index(batch->notices, Notice, i));
}

static void add_news(Resolver *resolver, const Batch *batch)
{
    Catalog *catalog = resolver->catalog;
    for (guint i = 0; i < batch->processes->len; i++)
        add_process(resolver, &g_array_index(batch->processes, ProcessNews, i));
    FOR_EACH_VALUE (const LabelNews, news, batch->labels)
        catalog_relabel_process(catalog, news->process, news->label);
    for (guint i = 0; i < batch->threads->len; i++) {
        const ThreadNews *news = &g_array_index(batch->threads, ThreadNews, i);
        if (news->id < resolver->threads->len) {
            catalog_rename_thread(catalog, news->id, news->name);
            continue;
        }
        catalog_add_thread(catalog, &(ThreadInfo){news->name, news->started_ns, news->process,
                                                  news->tid, news->tasks});
        g_array_set_size(resolver->threads, news->id + 1);
    }
    resolver_add_notes(resolver, batch);
}

/* A stop would show the register that has a sleeping leaf's return address. */
static bool needs_link(Resolver *resolver, const Snapshot *snapshot, StackEnd end)
{
    const GArray *walk = resolver->walk;
    if (CALL_PUSHED_WORDS || snapshot->state != 'S' || snapshot->torn || snapshot->is_task ||
        registers_know(&snapshot->registers, REGISTER_RETURN))
        return false;
    return walk->len > 1 ? namer_lacks_own_line(resolver->namer, &g_array_index(walk, WalkFrame, 1))
                         : end == STACK_NO_FRAME_POINTER;
}

static NamedStack name_stack(Resolver *resolver, const Snapshot *snapshot, JitMap *jit,
                             bool *hinted)
{
    const LanguageStack *language = &snapshot->language;
    LanguageStack doubted;
    StackEnd end = walk_snapshot(resolver->addresses, snapshot, resolver->walk, hinted);
    if (needs_link(resolver, snapshot, end)) {
        snapshot->hints->linkless_place = snapshot_place(snapshot);
        snapshot->hints->wants_stop = *hinted = true;
    }
    if (language->is_foreign && !snapshot->torn &&
        merge_has_evaluator(resolver->walk, &language->interpreter))
        resolver->on_notice(
            resolver->catalog,
            &(Notice){NOTICE_FOREIGN_RUNTIME, .name = module_name(language->interpreter.module)});
    if (language->frames && !merge_confirms_guess(resolver->walk, language)) {
        g_array_set_size(language->frames, 0);
        doubted = *language;
        doubted.end = STACK_NO_UNWIND_INFO;
        language = &doubted;
    }
    if (language->frames && resolver->walk->len)
        return merge_stacks(resolver->namer, resolver->walk, end, language, jit,
                            resolver->frames == FRAMES_ALL);
    return (NamedStack){namer_add_stack(resolver->namer, resolver->walk, jit), .end = end};
}

/* The registers of a torn snapshot are right, but its stack may be part old and part new. It is
 * believed only if it gives a stack that has been seen whole. */
static Classified classify(Resolver *resolver, const Observation *observation, bool *hinted)
{
    const Snapshot *snapshot = observation->snapshot;
    if (snapshot->kernel_role)
        return classify_snapshot(
            resolver->classifier, snapshot,
            (NamedStack){.stack = namer_add_kernel_stack(resolver->namer, snapshot->kernel_role)});
    ThreadMemory *thread = &g_array_index(resolver->threads, ThreadMemory, observation->thread);
    JitMap *jit = jit_map_of(resolver, observation);
    NamedStack named = name_stack(resolver, snapshot, jit, hinted);
    /* Most threads are read only once. */
    if (thread->last.sample && !thread->sightings)
        thread->sightings = sightings_new();
    /* An interpreter has the same registers for all its lines. */
    Sightings *sightings = snapshot->language.frames ? NULL : thread->sightings;
    if (!snapshot->torn) {
        g_hash_table_add(resolver->seen_whole, GUINT_TO_POINTER(named.stack));
        if (sightings && snapshot->after_call && named.end == STACK_COMPLETE)
            sightings_add(sightings, snapshot, named.stack);
    } else if (named.stack &&
               !g_hash_table_contains(resolver->seen_whole, GUINT_TO_POINTER(named.stack))) {
        uint32_t stack = sightings ? sightings_claim(sightings, snapshot) : 0;
        g_array_set_size(resolver->walk, 1);
        named = (NamedStack){stack ?: namer_add_stack(resolver->namer, resolver->walk, jit),
                             .end = stack ? STACK_COMPLETE : STACK_MOVED};
    }
    Classified classified = classify_snapshot(resolver->classifier, snapshot, named);
    *hinted |= snapshot->hints->read_again;
    return classified;
}

static void observe(Resolver *resolver, const Observation *observation, bool *hinted)
{
    ThreadMemory *thread = &g_array_index(resolver->threads, ThreadMemory, observation->thread);
    Change change = {.thread = observation->thread, .ran = observation->ran};
    if (observation->gone) {
        ProcessMemory *process = process_of(resolver, observation->thread);
        if (process->jit_thread == observation->thread)
            process_memory_clear(process);
        thread_memory_clear(thread);
    } else {
        change.is_near = observation->snapshot && observation->snapshot->is_near;
        if (observation->snapshot && observation->snapshot->has_blocked)
            change.flags = CHANGE_HAS_BLOCKED;
        if (observation->snapshot)
            thread->classified = classify(resolver, observation, hinted);
        classify_blocker(resolver->classifier, thread->classified, &observation->blocker, &change);
    }
    if (change.ran || change.sample != thread->last.sample || change.link != thread->last.link ||
        change.holder != thread->last.holder || change.flags != thread->last.flags)
        g_array_append_val(resolver->changes, change);
    thread->last = change;
}

Pause resolver_read(Resolver *resolver, const Batch *batch, bool *hinted)
{
    add_news(resolver, batch);
    g_array_set_size(resolver->changes, 0);
    for (guint i = 0; i < batch->observations->len; i++)
        observe(resolver, &g_array_index(batch->observations, Observation, i), hinted);
    g_array_set_size(resolver->starts, 0);
    FOR_EACH_VALUE (const StartNews, news, batch->starts) {
        const char *command =
            catalog_string(resolver->catalog, *news->command ? news->command : NULL);
        g_array_append_vals(resolver->starts, &(Start){command, news->thread, news->count}, 1);
    }
    Pause pause = batch->pause;
    pause.starts = (const Start *)resolver->starts->data;
    pause.start_count = resolver->starts->len;
    pause.changes = (const Change *)resolver->changes->data;
    pause.change_count = resolver->changes->len;
    pause.usages = (const Usage *)batch->usages->data;
    pause.usage_count = batch->usages->len;
    pause.stops_us = (const uint32_t *)batch->stops_us->data;
    pause.stop_count = batch->stops_us->len;
    return pause;
}
