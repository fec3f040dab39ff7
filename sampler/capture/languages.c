#include "sampler/capture/languages.h"

#include "sampler/linux/guard.h"
#include "sampler/linux/memory.h"
#include "sampler/runtimes/runtime.h"

typedef struct {
    const Runtime *runtime;
    void *instance; /* NULL without a runtime that can be read */
    const Module *module;
    uint64_t bias;
    bool was_unstopped;
} Language;

static void language_clear(Language *language)
{
    if (language->instance)
        language->runtime->close(language->instance);
    *language = (Language){0};
}

static void used_clear(GArray **used)
{
    g_clear_pointer(used, g_array_unref);
}

DEFINE_STATE(Language, language_of, Process, until_exec, language_clear)
DEFINE_STATE(GArray *, used_by, Thread, while_recent, used_clear)

void languages_update(Target *target, Process *process)
{
    Language *language = language_of(process);
    const Runtime *runtime;
    if (target->options.frames == FRAMES_NATIVE)
        return;
    const CodeRegion *region = runtime_find(process->mappings, &runtime);
    if (region && region->module == language->module && region->bias == language->bias)
        return;
    language_clear(language);
    if (!region)
        return;
    g_autofree char *unknown = NULL;
    *language = (Language){runtime, runtime->open(process->mappings, region, &unknown),
                           region->module, .bias = region->bias};
    if (unknown)
        batch_notice(target->batch, (Notice){NOTICE_UNKNOWN_RUNTIME, .name = unknown});
    /* It may have been loaded, and a thread gone to sleep in it, since the last reading. */
    for (guint i = 0; language->instance && i < process->threads->len; i++) {
        const Thread *thread = process->threads->pdata[i];
        if (thread->settled)
            thread->hints->read_again = target->hinted = true;
    }
}

bool languages_are_read(const Process *process)
{
    return language_of(process)->instance;
}

static size_t read_ranges(const void *task, const MemoryRange *ranges, size_t count, void *buffer)
{
    return memory_read_ranges(*(const Task *)task, ranges, count, buffer);
}

void languages_read_stack(const Target *target, Thread *thread)
{
    const Language *language = language_of(thread->process);
    Snapshot *snapshot = thread->snapshot;
    if (!language->instance || !language->runtime->may_run(language->instance, snapshot))
        return;
    unsigned refusals = guard_count_refusals();
    GArray **used = used_by(thread);
    g_autoptr(Excerpt) memory = excerpt_new((RangeReader){read_ranges, &thread->task}, *used);
    snapshot->language = language->runtime->read_stack(
        language->instance, &(Visit){snapshot, memory, thread->inner_tid, target->serial});
    used_clear(used);
    *used = excerpt_list_used(memory);
    if (guard_count_refusals() != refusals)
        snapshot_drop_stack(snapshot, STACK_UNREADABLE);
}

void languages_note_unstopped(Target *target, const Thread *thread)
{
    Language *language = language_of(thread->process);
    if (!language->instance || language->was_unstopped ||
        !language->runtime->may_run(language->instance, thread->snapshot))
        return;
    language->was_unstopped = true;
    batch_notice(target->batch,
                 (Notice){NOTICE_UNSTOPPED_RUNTIME, .name = module_name(language->module)});
}

void languages_read_wait(const Target *target, Thread *thread)
{
    const Language *language = language_of(thread->process);
    Snapshot *snapshot = thread->snapshot;
    if (!language->instance || call_role(&snapshot->call) != CALL_FUTEX)
        return;
    g_autoptr(Excerpt) memory = excerpt_new((RangeReader){read_ranges, &thread->task}, NULL);
    snapshot->language_wait = language->runtime->read_wait(
        language->instance, &(Visit){snapshot, memory, thread->inner_tid, target->serial});
}

int languages_find_owner(const Process *process, const LanguageWait *wait)
{
    const Language *language = language_of(process);
    Task task = process_task(process);
    g_autoptr(Excerpt) memory = excerpt_new((RangeReader){read_ranges, &task}, NULL);
    return language->instance ? language->runtime->find_owner(language->instance, memory, wait) : 0;
}
