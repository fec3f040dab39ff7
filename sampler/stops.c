#include "sampler/stops.h"

#include "sampler/clock.h"
#include "sampler/guard.h"
#include "sampler/hazard.h"
#include "sampler/locks.h"
#include "sampler/look.h"
#include "sampler/memory.h"
#include "sampler/placement.h"
#include "sampler/stack_copy.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

/* A thread that is queued behind others needs a turn on the CPU first. */
#define FULL_WAIT_NS (100 * NS_PER_MS)

/* With --freeze all, threads wait no longer for a straggler, which may be waiting for them. */
#define HOLD_NS (20 * NS_PER_MS)
#define REVIEW_NS (2 * NS_PER_MS)

/* After this long, a thread that was running may well be asleep, and must not be woken. */
#define STATE_EXPIRES_NS (50 * NS_PER_US)

static void use_perf(Target *target, Thread *thread, StackEnd reason)
{
    thread->snapshot->absence = reason;
    if (!thread->perf && !target->perf_denied) {
        thread->perf = perf_ring_new(thread->task.tid, target->options.interval_ns);
        target->perf_denied = !thread->perf && errno != ESRCH && errno != EMFILE && errno != ENOMEM;
    }
    if (thread->perf)
        perf_ring_fill(thread->perf, thread->counters.cpu_ns, thread->snapshot);
}

static void interrupt(Target *target, Thread *thread, bool is_prompt)
{
    ProcStatus status;
    thread->snapshot->absence = STACK_LATE;
    if (!freezer_interrupt(target->freezer, thread->task, is_prompt) && errno == EPERM &&
        procfs_read_status(thread->task, NULL, &status) && status.tracer &&
        status.tracer != gettid())
        use_perf(target, thread, STACK_TRACED);
}

static bool is_readable(const Thread *thread)
{
    return thread->process->mappings && !(thread->stat.flags & TASK_IO_WORKER) &&
           !guard_is_stuck(GUARD_MEMORY, thread->task.pid, thread->task.tid);
}

void stops_begin(Target *target, Thread *thread, int64_t seen_ns)
{
    if (!is_readable(thread))
        return;
    if (target->options.freeze == FREEZE_NONE) {
        use_perf(target, thread, STACK_NOT_STOPPED);
        return;
    }
    if (hazard_forbids_stop(target, thread)) {
        use_perf(target, thread, STACK_SPARED);
        return;
    }
    bool is_prompt = thread->stopped_promptly && thread->stat.cpu != sched_getcpu();
    /* Caches go cold between pauses. Filling them first takes that time out of the stop. */
    if (is_prompt && thread->hints->top)
        memory_read(thread->task, thread->hints->top - 1, &(char){0}, 1);
    if (clock_now() - seen_ns < STATE_EXPIRES_NS || !look_at_late_sleeper(target, thread))
        interrupt(target, thread, is_prompt);
}

/* A stop costs a queued thread its turn on the CPU, so stopping it at each pause could starve it.
 * Until it has had another, this sample stands. */
static void settle_until_next_turn(const Target *target, Thread *thread, const Stop *stop)
{
    /* One that stopped at once had a CPU already, and is not held for another reading. */
    Schedstat counters = thread->counters;
    thread->settled =
        target->has_schedstat && thread->snapshot->absence == STACK_COMPLETE &&
        (stop->held_ns < FREEZER_BRIEF_NS || thread_read_counters(target, thread, &counters));
    thread->settled_arrivals = counters.arrivals;
}

static void while_stopped(const Stop *stop, void *data)
{
    Target *target = data;
    Thread *thread = target_find_thread(target, stop->task.tid);
    Snapshot *snapshot = thread ? thread->snapshot : NULL;
    if (!snapshot)
        return;
    const uint64_t *now = stop->registers.values;
    const uint64_t *before = snapshot->registers.values;
    if (snapshot->state != 'R') {
        /* Our stop woke it, and it goes back to the same wait. If it had moved on by itself,
         * the reading that was taken in place is the one that matches its state. */
        if (now[X86_SP] != before[X86_SP] || now[X86_PC] != before[X86_PC])
            return;
        Schedstat counters;
        if (thread->settled && !stop->effect.completed &&
            thread_read_counters(target, thread, &counters))
            thread->settled_arrivals = counters.arrivals + 1;
        snapshot->torn = false;
    } else {
        snapshot->landed_on_call = stop->effect.completed || stop->effect.call.syscall;
    }
    stack_copy_take(snapshot, &stop->registers);
    snapshot->after_call = stop->effect.call.syscall;
    snapshot->is_32_bit = stop->effect.is_32_bit;
    locks_note_frozen(target, thread);
    if (snapshot->state == 'R')
        settle_until_next_turn(target, thread, stop);
    if (target->options.freeze == FREEZE_ALL && snapshot->mappings && !snapshot->is_32_bit) {
        Process *process = thread->process;
        /* Taken out meanwhile: if this thread is abandoned, the walker stays locked. */
        LiveWalker *walker = g_steal_pointer(&process->live_walker);
        walker = walker ? walker : live_walker_new();
        snapshot->walked = live_walk(walker, thread->task, snapshot->mappings);
        process->live_walker = walker;
    }
}

static void after_release(const Stop *stop, void *data)
{
    Target *target = data;
    Thread *thread = target_find_thread(target, stop->task.tid);
    uint32_t held_us = MIN(stop->held_ns / NS_PER_US, UINT32_MAX);
    g_array_append_val(target->batch->stops_us, held_us);
    if (!thread)
        return;
    g_clear_pointer(&thread->perf, perf_ring_free);
    thread->stopped_promptly = stop->held_ns < FREEZER_BRIEF_NS;
    placement_note_stop(thread, stop->effect.completed);
    hazard_note_stop(target, thread, &stop->effect);
}

const StopHandlers stop_handlers = {while_stopped, after_release};

/* An interrupted thread that is blocked is in state D, or a leader that has exited. */
static bool will_not_stop(Task task, void *data)
{
    Thread *thread = target_find_thread(data, task.tid);
    if (!thread || !thread->snapshot || !thread_read_stat(data, thread))
        return true;
    return thread->stat.state == 'D' &&
           (thread->snapshot->state != 'R' || look_at_late_sleeper(data, thread));
}

static bool always(Task task, void *data)
{
    (void)task, (void)data;
    return true;
}

void stops_prepare(Target *target)
{
    if (target->options.freeze != FREEZE_ALL)
        return;
    /* This slow part comes first, so that a busy thread's state is still fresh when it stops. */
    for (guint p = 0; p < target->processes->len; p++) {
        const Process *process = target->processes->pdata[p];
        for (guint t = 0; t < process->threads->len; t++) {
            Thread *thread = process->threads->pdata[t];
            if (thread->settled && is_readable(thread))
                look_again_at_sleeper(target, thread);
        }
    }
    freezer_hold(target->freezer);
}

static bool may_wake(const Thread *thread)
{
    if (!thread->snapshot || thread->snapshot->state != 'S' || !is_readable(thread))
        return false;
    const Call *call = &thread->snapshot->call;
    if (thread->hazard.for_good || !call->syscall || call->syscall->flags & CALL_IRREVERSIBLE)
        return false;
    /* Each stop starts the timeout of these calls afresh, so one wait is stopped only once. */
    return thread->ran || !(call->syscall->flags & CALL_REPEATABLE);
}

static void interrupt_sleepers(Target *target)
{
    /* Those that have just run come first, before they move on. */
    for (int ran = 1; ran >= 0; ran--) {
        for (guint p = 0; p < target->processes->len; p++) {
            const Process *process = target->processes->pdata[p];
            for (guint t = 0; t < process->touched->len; t++) {
                const Thread *thread = process->touched->pdata[t];
                if (thread->ran == ran && may_wake(thread))
                    freezer_interrupt(target->freezer, thread->task, false);
            }
        }
    }
}

void stops_finish(Target *target)
{
    Freezer *freezer = target->freezer;
    if (target->options.freeze == FREEZE_ALL)
        interrupt_sleepers(target);
    int64_t began_ns = clock_now();
    while (!freezer_wait(freezer, clock_now() + REVIEW_NS)) {
        int64_t waited_ns = clock_now() - began_ns;
        if (waited_ns >= HOLD_NS)
            freezer_release(freezer);
        bool enough = waited_ns >= FULL_WAIT_NS || freezer_must_retire(freezer);
        freezer_review(freezer, enough ? always : will_not_stop);
    }
    if (target->options.freeze != FREEZE_ALL)
        target->waited_ns += clock_now() - began_ns;
    freezer_release(freezer);
}
