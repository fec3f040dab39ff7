#include "sampler/capture/stop/stops.h"

#include "sampler/capture/holders/locks.h"
#include "sampler/capture/languages.h"
#include "sampler/capture/look.h"
#include "sampler/capture/objects/calls.h"
#include "sampler/capture/objects/faults.h"
#include "sampler/capture/placement.h"
#include "sampler/capture/returns.h"
#include "sampler/capture/stack_copy.h"
#include "sampler/capture/stop/hazard.h"
#include "sampler/capture/stop/live_walk.h"
#include "sampler/capture/stop/origin.h"
#include "sampler/capture/stop/tracer.h"
#include "sampler/linux/cgroup.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/errand.h"
#include "sampler/linux/guard.h"
#include "sampler/linux/memory.h"
#include "sampler/linux/perf.h"
#include "sampler/snapshot/futex_layout.h"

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

typedef struct {
    PerfRing *perf;
    ProcFile status;            /* while it is followed */
    MemoryRange copied;         /* of its stack, at its last stops */
    uint64_t linkless_arrivals; /* of the last wait for which a stop was weighed */
    bool stopped_promptly;      /* the last time, so it probably has a CPU to itself */
} History;

/* A walker serves one set of mappings. */
typedef struct {
    LiveWalker *walker;
    Mappings *mappings;
} Walking;

typedef struct {
    Cgroup *cgroup;
    int64_t throttled_ns; /* in this pause */
    bool perf_denied;
} Limits;

static void history_clear(History *history)
{
    g_clear_pointer(&history->perf, perf_ring_free);
    proc_file_close(&history->status);
}

static void walking_clear(Walking *walking)
{
    g_clear_pointer(&walking->walker, live_walker_free);
    mappings_unref(walking->mappings);
}

static void limits_clear(Limits *limits)
{
    g_clear_pointer(&limits->cgroup, cgroup_free);
}

DEFINE_STATE(History, history_of, Thread, until_exec, history_clear)
DEFINE_STATE(Walking, walking_of, Process, until_exec, walking_clear)
DEFINE_STATE(Limits, limits_of, Target, for_life, limits_clear)

static void use_perf(Target *target, Thread *thread, StackEnd reason)
{
    thread->snapshot->absence = reason;
    if (!history_of(thread)->perf && !limits_of(target)->perf_denied) {
        history_of(thread)->perf = perf_ring_new(thread->task.tid, target->options.interval_ns);
        limits_of(target)->perf_denied =
            !history_of(thread)->perf && errno != ESRCH && errno != EMFILE && errno != ENOMEM;
    }
    if (history_of(thread)->perf)
        perf_ring_fill(history_of(thread)->perf, thread->snapshot);
    languages_note_unstopped(target, thread);
}

static void interrupt(Target *target, Thread *thread, Pace pace)
{
    ProcStatus status;
    thread->snapshot->absence = STACK_LATE;
    if (!freezer_interrupt(target->freezer, thread->task, pace) && errno == EPERM &&
        procfs_read_status(thread->task, NULL, &status) && status.tracer &&
        !freezer_find_finishing(target->freezer, thread->task.tid))
        use_perf(target, thread, STACK_TRACED);
}

static bool is_readable(const Thread *thread)
{
    return thread->process->mappings && !(thread->stat.flags & TASK_IO_WORKER);
}

/* Its stack stays as the stop found it until the call ends. */
static bool read_in_remainder(Target *target, Thread *thread)
{
    const Stop *stop = freezer_find_finishing(target->freezer, thread->task.tid);
    if (!stop)
        return false;
    stack_copy_take(thread->snapshot, &stop->trap.registers);
    languages_read_stack(target, thread);
    thread->snapshot->after_call = true;
    thread->snapshot->torn = stop->state != STOP_FINISHING;
    languages_finish_stack(target, thread);
    return true;
}

/* No other thread is about to take the address space's lock. */
static bool is_alone_at_work(const Target *target, const Thread *thread)
{
    const GPtrArray *recent = thread->process->recent;
    for (guint i = 0; i < recent->len; i++) {
        const Thread *other = recent->pdata[i];
        if (other != thread && (other->was_running || other->stat.state == 'D' ||
                                (other->wakes && target->now_ns - other->ran_ns < NS_PER_SECOND)))
            return false;
    }
    return true;
}

/* Caches go cold between pauses, and reading first takes that time out of the stop. It also shows
 * that the memory is there, and not locked. */
static Pace rehearse(const Target *target, const Thread *thread)
{
    bool is_prompt = history_of(thread)->stopped_promptly && thread->stat.cpu != sched_getcpu();
    const GArray *code = thread->process->mappings->code;
    if (is_prompt && target->options.freeze == FREEZE_RUNNING &&
        !locks_are_watched(target, thread->process) && is_alone_at_work(target, thread) &&
        !calls_expect_path(thread) && !faults_are_expected(thread) &&
        !languages_are_read(thread->process) &&
        memory_vouch(thread->task, history_of(thread)->copied))
        return PACE_EXPRESS;
    uint64_t address = thread->hints->top ? thread->hints->top - 1 : 0;
    if ((is_prompt && address) || (errand_is_needed(thread->task.pid) && code->len))
        memory_read(thread->task, address ? address : g_array_index(code, Range, 0).start,
                    &(char){0}, 1);
    return is_prompt ? PACE_PROMPT : PACE_SLOW;
}

void stops_begin(Target *target, Thread *thread, int64_t seen_ns)
{
    if (!is_readable(thread) || read_in_remainder(target, thread))
        return;
    if (target->options.freeze == FREEZE_NONE) {
        use_perf(target, thread, STACK_NOT_STOPPED);
        return;
    }
    if (hazard_forbids_stop(target, thread)) {
        if (!thread->gone)
            use_perf(target, thread, STACK_SPARED);
        return;
    }
    unsigned refusals = guard_count_refusals();
    calls_rehearse(thread);
    faults_glance(target, thread);
    Pace pace = rehearse(target, thread);
    if (guard_count_refusals() != refusals)
        use_perf(target, thread, STACK_UNREADABLE);
    else if (clock_now() - seen_ns < STATE_EXPIRES_NS || !look_at_late_sleeper(target, thread))
        interrupt(target, thread, pace);
    else
        placement_note_call(target, thread);
    memory_vouch(thread->task, (MemoryRange){0});
}

/* It is not woken, and is in no system call that the stop could cut. */
void stops_ask_after_fault(Target *target, Thread *thread)
{
    if (faults_read_blocked(thread) && thread->stat.state == 'D' &&
        target->options.freeze != FREEZE_NONE && is_readable(thread) &&
        !hazard_forbids_stop(target, thread) && thread->snapshot &&
        freezer_interrupt(target->freezer, thread->task, PACE_UNAWAITED))
        faults_note_asked(target, thread);
}

/* `status` and `schedstat` take no lock. One that has not had a turn since the last pause is left
 * to look.c, which knows what it was woken from. */
static bool is_at_work(void *data)
{
    Target *target = data;
    Thread *thread = target_find_thread(target, target->followed_tid);
    ProcStatus status;
    Schedstat counters;
    if (!procfs_read_status(thread->task, &history_of(thread)->status, &status) ||
        !status.is_running || !thread_read_counters(target, thread, &counters) ||
        counters.arrivals <= MAX(thread->counters.arrivals, thread->settled_arrivals))
        return false;
    thread->counters = counters;
    return true;
}

Thread *stops_ambush(Target *target, int64_t at_ns)
{
    Thread *thread = target_find_thread(target, target->followed_tid);
    bool is_stopping =
        thread && target->options.freeze == FREEZE_RUNNING && is_readable(thread) &&
        !errand_is_needed(thread->task.pid) && !hazard_forbids_stop(target, thread) &&
        freezer_ambush(target->freezer, (Ambush){thread->task, at_ns, is_at_work, .data = target});
    return is_stopping ? thread : NULL;
}

/* Whole pages, down to the deepest that recent stops have needed. */
static void remember_copy(Thread *thread, const Snapshot *snapshot)
{
    const StackCopy *copy = &snapshot->copies[0];
    const MemoryRange *last = &history_of(thread)->copied;
    uint64_t start = copy->start & -(uint64_t)getpagesize(), end = copy->start + copy->size;
    if (start - last->address < last->size && end - last->address <= STACK_COPY_FIRST_SIZE)
        start = last->address;
    end = (end + getpagesize() - 1) & -(uint64_t)getpagesize();
    history_of(thread)->copied =
        (MemoryRange){start, copy->size && !snapshot->copies[1].size ? end - start : 0};
}

/* A stop costs a queued thread its turn on the CPU, so stopping it at each pause could starve it.
 * Until it has had another, this sample stands. */
static void settle_until_next_turn(const Target *target, Thread *thread, const Stop *stop)
{
    Snapshot *snapshot = thread->snapshot;
    /* One that stopped at once had a CPU already, and is not held for another reading. */
    Schedstat counters = thread->counters;
    thread->settled = target->has_schedstat && snapshot->copies[0].size &&
                      ((stop->was_prompt && !snapshot->is_near) ||
                       thread_read_counters(target, thread, &counters));
    thread->settled_arrivals = counters.arrivals;
    /* If it needed no new turn, an idle core had taken it while we had its own. Its core after the
     * stop would not tell, as that depends on where the stop landed. */
    snapshot->is_near &= !thread->settled || counters.arrivals > thread->counters.arrivals;
}

static void walk_live(Stop *stop, void *data)
{
    Thread *thread = data;
    Mappings *mappings = thread->snapshot->mappings;
    Walking *walking = walking_of(thread->process);
    if (walking->mappings != mappings) {
        walking_clear(walking);
        *walking = (Walking){live_walker_new(), mappings_ref(mappings)};
    }
    thread->snapshot->walked = live_walk(walking->walker, stop->task, mappings);
}

static void while_stopped_late(Stop *stop, void *data)
{
    Thread *thread = target_find_thread(data, stop->task.tid);
    if (thread)
        faults_read_late(thread, stop);
}

static void while_stopped(Stop *stop, void *data)
{
    Target *target = data;
    while_stopped_late(stop, data);
    Thread *thread = target_find_thread(target, stop->task.tid);
    Snapshot *snapshot = thread ? thread->snapshot : NULL;
    if (!snapshot)
        return;
    const uint64_t *now = stop->trap.registers.values;
    const uint64_t *before = snapshot->registers.values;
    if (snapshot->state != 'R') {
        /* Our stop woke it, and it goes back to the same wait. If it had moved on by itself,
         * the reading that was taken in place is the one that matches its state. */
        if (now[REGISTER_SP] != before[REGISTER_SP] || now[REGISTER_PC] != before[REGISTER_PC])
            return;
        Schedstat counters;
        if (thread->settled && !stop->effect.completed &&
            thread_read_counters(target, thread, &counters))
            thread->settled_arrivals = counters.arrivals + 1;
        snapshot->torn = false;
        returns_forget(thread);
    } else {
        snapshot->landed_on_call = stop->effect.completed || stop->effect.call.syscall;
    }
    stack_copy_take(snapshot, &stop->trap.registers);
    languages_read_stack(target, thread);
    remember_copy(thread, snapshot);
    snapshot->after_call = stop->effect.call.syscall;
    snapshot->is_32_bit = stop->trap.is_32_bit;
    locks_note_frozen(target, thread);
    if (snapshot->state == 'R' && !stop->is_overdue) {
        calls_read_held(thread, stop);
        faults_read_held(thread, stop);
    }
    if (stop->is_overdue) {
        if (snapshot->state == 'R')
            calls_forget(snapshot);
        snapshot_drop_stack(snapshot, STACK_UNREADABLE);
        thread->settled = false;
        return;
    }
    if (snapshot->state == 'R')
        settle_until_next_turn(target, thread, stop);
    /* The tracing thread has to read for this, so only memory that has just answered will do. */
    if (RULES_HOLD_EVERYWHERE && target->options.freeze == FREEZE_ALL && snapshot->copies[0].size &&
        !snapshot->is_32_bit && !errand_is_needed(thread->task.pid))
        tracer_visit(stop, walk_live, thread);
}

/* Where we share the target's CPU limit, it can halt us in mid-stop. It halts the target too. */
static int64_t without_throttling(Target *target, int64_t held_ns)
{
    if (held_ns <= STOP_BRIEF_NS || !cgroup_limits_us_too(limits_of(target)->cgroup))
        return held_ns;
    limits_of(target)->throttled_ns += cgroup_take_throttled(limits_of(target)->cgroup);
    return MAX(held_ns - limits_of(target)->throttled_ns, STOP_BRIEF_NS);
}

static void after_release(const Stop *stop, void *data)
{
    Target *target = data;
    Thread *thread = target_find_thread(target, stop->task.tid);
    uint32_t held_us = MIN(without_throttling(target, stop->held_ns) / NS_PER_US, UINT32_MAX);
    g_array_append_val(target->batch->stops_us, held_us);
    if (!thread)
        return;
    g_clear_pointer(&history_of(thread)->perf, perf_ring_free);
    history_of(thread)->stopped_promptly = stop->was_prompt;
    thread->stops++;
    languages_finish_stack(target, thread);
    faults_note_release(thread);
    if (thread->was_running && (stop->effect.completed || stop->effect.call.syscall))
        placement_note_call(target, thread);
    hazard_note_stop(target, thread, &stop->effect);
}

const StopHandlers stop_handlers = {while_stopped, while_stopped_late, after_release};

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
    if (!limits_of(target)->cgroup)
        limits_of(target)->cgroup = cgroup_new(target->options.first_pid);
    limits_of(target)->throttled_ns = 0;
    if (cgroup_limits_us_too(limits_of(target)->cgroup))
        cgroup_take_throttled(limits_of(target)->cgroup);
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

/* Under seccomp the wait would be issued anew, with its whole timeout. See repair.c. */
static bool would_lose_its_time(const Thread *thread)
{
    const Call *call = &thread->snapshot->call;
    bool is_timed = call_role(call) == CALL_SLEEP ||
                    (call_is(call, "poll") && (int)call->arguments[2] >= 0) ||
                    (call_role(call) == CALL_FUTEX && futex_has_timeout(call));
    return is_timed && procfs_has_seccomp(thread->task);
}

static bool may_wake(const Thread *thread)
{
    if (!thread->snapshot || thread->snapshot->state != 'S' || !is_readable(thread))
        return false;
    const Call *call = &thread->snapshot->call;
    if (hazard_is_known(thread) || thread->process->mappings->checks_leaks || !call->syscall ||
        call->syscall->flags & CALL_IRREVERSIBLE || would_lose_its_time(thread))
        return false;
    /* It may be waiting for a signal's EINTR. See trap_restart(). */
    if (call_role(call) == CALL_EPOLL && origin_may_be_signal(thread->task))
        return false;
    /* Each stop starts the timeout of these calls afresh, so one wait is stopped only once. */
    return thread->ran || !(call->syscall->flags & CALL_REPEATABLE);
}

/* The kernel resumes these by itself, with what is left of their time. */
static bool survives_stop(const Call *call)
{
    CallRole role = call_role(call);
    return role == CALL_FUTEX || role == CALL_FLOCK || role == CALL_FCNTL || role == CALL_SLEEP ||
           role == CALL_WAIT || role == CALL_QUEUE ||
           (role == CALL_SIGNAL && !(call->syscall->flags & CALL_REPEATABLE));
}

void stops_ask_for_link(Target *target, Thread *thread)
{
    uint64_t place = thread->hints->linkless_place;
    if (!place || !thread->settled || target->options.freeze != FREEZE_RUNNING ||
        !is_readable(thread))
        return;
    bool is_asked = atomic_exchange(&thread->hints->wants_stop, false);
    History *history = history_of(thread);
    if (history->linkless_arrivals == thread->counters.arrivals ||
        !(thread->snapshot || (is_asked && look_again_at_sleeper(target, thread))))
        return;
    if (snapshot_place(thread->snapshot) != place)
        return;
    history->linkless_arrivals = thread->counters.arrivals;
    if (survives_stop(&thread->snapshot->call) && may_wake(thread) &&
        !hazard_forbids_stop(target, thread))
        freezer_interrupt(target->freezer, thread->task, PACE_SLOW);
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
                    freezer_interrupt(target->freezer, thread->task, PACE_SLOW);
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
        freezer_review(freezer, waited_ns >= FULL_WAIT_NS ? always : will_not_stop);
    }
    if (target->options.freeze != FREEZE_ALL)
        target->waited_ns += clock_now() - began_ns;
    freezer_release(freezer);
}
