#include "sampler/capture/code.h"

#include "sampler/capture/languages.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/maps.h"
#include "sampler/linux/memory.h"

/* A process that swaps libraries within one pause has shown it by then. */
#define PROOF_NS (100 * NS_PER_MS)

/* Reading `maps` holds up the target's mmap calls, and a JIT compiler can ask for it at each pause.
 */
enum {
    MAPPINGS_RATION = 4
};

typedef struct {
    ProcFile status;
    int status_tid;
    int64_t next_mappings_ns;
    int64_t last_cost_ns;
    Ration stale_mappings;
    uint64_t faults_when_checked; /* its one active thread, and that one's count */
} Checks;

static void checks_clear(Checks *checks)
{
    proc_file_close(&checks->status);
}

static void store_clear(ModuleStore **store)
{
    module_store_free(*store);
}

DEFINE_STATE(Checks, checks_of, Process, until_exec, checks_clear)
DEFINE_STATE(ModuleStore *, store_of, Target, for_life, store_clear)

static ModuleStore *modules_of(const Target *target)
{
    ModuleStore **store = store_of(target);
    return *store ? *store : (*store = module_store_new());
}

/* False if they could not be read whole, for now. */
static bool read_mappings(Target *target, Process *process)
{
    if (!process->mappings && process->threads->len > 1)
        memory_probe(process_task(process));
    int64_t began_ns = clock_now();
    Mappings *mappings = mappings_read(process_task(process), modules_of(target));
    /* The lesser of two, since a file is slow to open only the first time. */
    Checks *checks = checks_of(process);
    int64_t cost_ns = clock_now() - began_ns;
    checks->next_mappings_ns = began_ns + USUAL_RATION * MIN(cost_ns, checks->last_cost_ns);
    checks->last_cost_ns = cost_ns;
    process->wants_mappings = !mappings || mappings->is_partial;
    if (!mappings ||
        (mappings->is_partial && process->mappings && !process->mappings->is_partial)) {
        mappings_unref(mappings);
        return false;
    }
    if (process->mappings && !process->mappings->is_partial) {
        mappings->swaps_code = !mappings_extend(mappings, process->mappings);
        mappings->unproven_until_ns = process->mappings->unproven_until_ns;
    } else if (target_predates(target, process->started_ns)) {
        mappings->unproven_until_ns = clock_now() + PROOF_NS + target->options.interval_ns;
    }
    mappings_unref(process->mappings);
    process->mappings = mappings;
    if (mappings->is_32_bit && NUMBERING_32 == NUMBERING_COUNT)
        batch_notice(target->batch, (Notice){.kind = NOTICE_32_BIT});
    languages_update(target, process);
    return !mappings->is_partial;
}

void code_refresh(Target *target, Process *process)
{
    if ((!process->mappings && !process->denied) ||
        (process->wants_mappings && target->now_ns >= checks_of(process)->next_mappings_ns)) {
        freezer_wait_briefly(target->freezer);
        read_mappings(target, process);
    }
}

/* New code cannot run without a page fault. If several threads are active, another may have taken
 * it since it was looked at. */
static bool may_have_new_code(Process *process)
{
    const Thread *only = process->recent->len == 1 ? process->recent->pdata[0] : NULL;
    bool is_known = only && only->id && !process->lost_thread;
    uint64_t before = checks_of(process)->faults_when_checked;
    checks_of(process)->faults_when_checked =
        is_known ? (uint64_t)only->id << 32 ^ only->stat.faults : 0;
    return !before || before != checks_of(process)->faults_when_checked;
}

static bool code_has_changed(Process *process)
{
    if (!may_have_new_code(process))
        return false;
    Task task = process_task(process);
    if (checks_of(process)->status_tid != task.tid)
        proc_file_close(&checks_of(process)->status);
    checks_of(process)->status_tid = task.tid;
    return process->mappings &&
           mappings_are_stale(process->mappings, task, &checks_of(process)->status);
}

static bool read_mappings_again(Target *target, Process *process)
{
    int64_t began_ns = clock_now();
    if (!ration_allows(&checks_of(process)->stale_mappings))
        return false;
    Mappings *older = mappings_ref(process->mappings);
    bool is_read = read_mappings(target, process);
    /* Generated code that is met on a stack asks for them itself. */
    bool was_in_vain =
        is_read && !mappings_may_swap(older) && mappings_have_same_files(older, process->mappings);
    mappings_unref(older);
    ration_charge(&checks_of(process)->stale_mappings, began_ns,
                  was_in_vain ? 2 * USUAL_RATION : MAPPINGS_RATION);
    return is_read;
}

bool code_verify_snapshots(Target *target, Process *process)
{
    bool any = false, caught_swapping = false;
    for (guint i = 0; i < process->touched->len; i++) {
        Thread *thread = process->touched->pdata[i];
        any |= thread->snapshot != NULL;
        caught_swapping |= thread->snapshot && thread->snapshot->absence == STACK_MOVED;
        /* Left until now, so as not to come between seeing it run and stopping it. */
        if (thread->snapshot && thread->was_running)
            thread_read_stat(target, thread);
    }
    if (process->execed) {
        process_renew(target, process);
        return false;
    }
    if (!caught_swapping && (!any || !code_has_changed(process)))
        return true;
    Mappings *older = mappings_ref(process->mappings);
    older->swaps_code |= caught_swapping;
    bool may_swap = mappings_may_swap(older);
    bool is_read = read_mappings_again(target, process);
    checks_of(process)->faults_when_checked = 0;
    bool extended = is_read ? mappings_extend(process->mappings, older) &&
                                  (!may_swap || mappings_have_same_files(process->mappings, older))
                            : !may_swap && !mappings_were_replaced(older, process_task(process));
    mappings_unref(older);
    for (guint i = 0; i < process->touched->len; i++) {
        Thread *thread = process->touched->pdata[i];
        if (!thread->snapshot)
            continue;
        mappings_unref(thread->snapshot->mappings);
        thread->snapshot->mappings = mappings_ref(process->mappings);
        if (!extended) {
            snapshot_drop_stack(thread->snapshot, STACK_MOVED);
            thread->settled = false;
        }
    }
    return extended || !is_read;
}
