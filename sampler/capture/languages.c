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
    bool hides_tasks;
} Language;

static void language_clear(Language *language)
{
    if (language->instance)
        language->runtime->close(language->instance);
    *language = (Language){0};
}

/* A thread can be renamed by another, of which the kernel is not told. */
#define NAME_EXPIRES_NS NS_PER_SECOND

/* Each step of a reading expects what it needed last time. */
typedef enum {
    STEP_PREPARE,
    STEP_READ,
    STEP_FINISH,
    STEP_WAIT,
    STEP_COUNT
} ReadingStep;

typedef struct {
    GArray *used[STEP_COUNT];
} Needs;

typedef struct {
    char *text;
    int64_t read_ns;
} Name;

static void needs_clear(Needs *needs)
{
    for (int i = 0; i < STEP_COUNT; i++)
        g_clear_pointer(&needs->used[i], g_array_unref);
}

static void name_clear(Name *name)
{
    g_free(name->text);
}

DEFINE_STATE(Language, language_of, Process, until_exec, language_clear)
DEFINE_STATE(Needs, needs_of, Thread, while_recent, needs_clear)
DEFINE_STATE(Name, name_of, Thread, until_exec, name_clear)

static size_t read_ranges(const void *task, const MemoryRange *ranges, size_t count, void *buffer)
{
    return memory_read_ranges(*(const Task *)task, ranges, count, buffer);
}

static Visit begin_visit(const Target *target, Thread *thread, ReadingStep step)
{
    return (Visit){
        thread->snapshot,
        excerpt_new((RangeReader){read_ranges, &thread->task}, needs_of(thread)->used[step]),
        thread->inner_tid, thread->stat.name, target->serial};
}

static void end_visit(Visit visit, Thread *thread, ReadingStep step)
{
    g_clear_pointer(&needs_of(thread)->used[step], g_array_unref);
    needs_of(thread)->used[step] = excerpt_list_used(visit.memory);
    excerpt_free(visit.memory);
}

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
    Task task = process_task(process);
    g_autoptr(Excerpt) memory = excerpt_new((RangeReader){read_ranges, &task}, NULL);
    void *instance = runtime->open(process->mappings, region, memory, &unknown);
    if (instance || unknown)
        *language = (Language){runtime, instance, region->module, .bias = region->bias};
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

void languages_prepare(const Target *target, Thread *thread)
{
    const Language *language = language_of(thread->process);
    if (!language->instance || !language->runtime->prepare)
        return;
    Visit visit = begin_visit(target, thread, STEP_PREPARE);
    language->runtime->prepare(language->instance, &visit);
    end_visit(visit, thread, STEP_PREPARE);
}

void languages_read_stack(const Target *target, Thread *thread)
{
    const Language *language = language_of(thread->process);
    Snapshot *snapshot = thread->snapshot;
    if (!language->instance || snapshot->absence ||
        !language->runtime->may_run(language->instance, snapshot, thread->inner_tid))
        return;
    unsigned refusals = guard_count_refusals();
    Visit visit = begin_visit(target, thread, STEP_READ);
    snapshot->language = language->runtime->read_stack(language->instance, &visit);
    end_visit(visit, thread, STEP_READ);
    if (guard_count_refusals() != refusals)
        snapshot_drop_stack(snapshot, STACK_UNREADABLE);
}

static void read_name(const Target *target, const Language *language, Thread *thread)
{
    Name *name = name_of(thread);
    if (!language->runtime->read_name ||
        (name->text && target->now_ns - name->read_ns < NAME_EXPIRES_NS))
        return;
    g_autoptr(Excerpt) memory = excerpt_new((RangeReader){read_ranges, &thread->task}, NULL);
    char *text = language->runtime->read_name(
        language->instance, &(Visit){thread->snapshot, memory, .pause = target->serial});
    if (text) {
        g_free(name->text);
        *name = (Name){text, target->now_ns};
    }
}

void languages_finish_stack(const Target *target, Thread *thread)
{
    Language *language = language_of(thread->process);
    Snapshot *snapshot = thread->snapshot;
    if (!snapshot || !snapshot->language.is_unfinished || !language->instance)
        return;
    snapshot->language.is_unfinished = false;
    unsigned refusals = guard_count_refusals();
    Visit visit = begin_visit(target, thread, STEP_FINISH);
    language->runtime->finish_stack(language->instance, &visit);
    end_visit(visit, thread, STEP_FINISH);
    read_name(target, language, thread);
    if (snapshot->language.carries_tasks && !language->hides_tasks) {
        language->hides_tasks = true;
        batch_notice(target->batch, (Notice){.kind = NOTICE_UNSEEN_TASKS});
    }
    if (guard_count_refusals() != refusals)
        snapshot_drop_stack(snapshot, STACK_UNREADABLE);
}

const char *languages_name_thread(const Thread *thread)
{
    return name_of(thread)->text ?: thread->stat.name;
}

void languages_note_unstopped(Target *target, const Thread *thread)
{
    Language *language = language_of(thread->process);
    if (!language->instance || language->was_unstopped || language->runtime->read_tasks ||
        !language->runtime->may_run(language->instance, thread->snapshot, thread->inner_tid))
        return;
    language->was_unstopped = true;
    batch_notice(target->batch,
                 (Notice){NOTICE_UNSTOPPED_RUNTIME, .name = module_name(language->module)});
}

void languages_read_wait(const Target *target, Thread *thread)
{
    const Language *language = language_of(thread->process);
    Snapshot *snapshot = thread->snapshot;
    if (!language->instance || !language->runtime->read_wait ||
        call_role(&snapshot->call) != CALL_FUTEX)
        return;
    Visit visit = begin_visit(target, thread, STEP_WAIT);
    snapshot->language_wait = language->runtime->read_wait(language->instance, &visit);
    end_visit(visit, thread, STEP_WAIT);
}

int languages_find_owner(const Process *process, const LanguageWait *wait)
{
    const Language *language = language_of(process);
    Task task = process_task(process);
    g_autoptr(Excerpt) memory = excerpt_new((RangeReader){read_ranges, &task}, NULL);
    return language->instance ? language->runtime->find_owner(language->instance, memory, wait) : 0;
}

bool languages_read_tasks(const Target *target, const Process *process, guint most, GArray *tasks)
{
    const Language *language = language_of(process);
    if (!language->instance || !language->runtime->read_tasks)
        return false;
    unsigned refusals = guard_count_refusals();
    Task task = process_task(process);
    g_autoptr(Excerpt) memory = excerpt_new((RangeReader){read_ranges, &task}, NULL);
    language->runtime->read_tasks(language->instance,
                                  &(Visit){.memory = memory, .pause = target->serial}, most, tasks);
    return guard_count_refusals() == refusals;
}
