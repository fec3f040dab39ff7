#include "sampler/capture/look.h"

#include "sampler/capture/holders/locks.h"
#include "sampler/capture/languages.h"
#include "sampler/capture/objects/calls.h"
#include "sampler/capture/objects/faults.h"
#include "sampler/capture/returns.h"
#include "sampler/capture/stack_copy.h"
#include "sampler/capture/stop/hazard.h"
#include "sampler/capture/wait_facts.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/guard.h"
#include "sampler/linux/memory.h"

#include <errno.h>

/* A woken thread that is still queued for a CPU looks asleep in its counters. Asking the kernel
 * doubles the cost of a look, so it is done for threads that have run this recently. */
#define HOT_NS NS_PER_SECOND

/* Where a thread was last seen blocked. It is still there while its counter stands at `arrivals`.
 */
typedef struct {
    ProcSyscall call;
    uint64_t arrivals;
} LastBlock;

/* A long sleeper needs only its counters. */
typedef struct {
    ProcFile syscall;
    EpollMemory epoll;
} OpenFiles;

static void open_files_clear(OpenFiles *files)
{
    proc_file_close(&files->syscall);
    epoll_memory_clear(&files->epoll);
}

DEFINE_STATE(LastBlock, last_block_of, Thread, until_exec, NULL)
DEFINE_STATE(OpenFiles, files_of, Thread, while_recent, open_files_clear)
DEFINE_STATE(LargeSets, large_sets_of, Process, until_exec, large_sets_clear)
DEFINE_STATE(SightedFiles, sighted_of, Process, until_exec, sighted_files_clear)

static Snapshot *new_snapshot(Thread *thread, char state)
{
    returns_forget(thread);
    Snapshot *snapshot =
        snapshot_new(thread->task, thread->process->mappings, thread->hints, state);
    snapshot->is_frozen = thread->process->is_frozen;
    return snapshot;
}

static bool read_syscall(Thread *thread, ProcSyscall *call)
{
    /* Most threads never run again, and need not keep the file open. */
    if (!procfs_read_syscall(thread->task, thread->wakes ? &files_of(thread)->syscall : NULL, call))
        return false;
    if (!call->running)
        *last_block_of(thread) = (LastBlock){*call, thread->counters.arrivals};
    return true;
}

/* Whether the thread has stayed off the CPU since `thread->counters` were read. */
static bool stayed_blocked(const Target *target, Thread *thread)
{
    ProcSyscall call;
    Schedstat after;
    /* Context switches count departures, so they miss a thread that is running now. */
    if (!target->has_schedstat && (!read_syscall(thread, &call) || call.running))
        return false;
    return thread_read_counters(target, thread, &after) &&
           after.arrivals == thread->counters.arrivals;
}

static void copy_in_place(const Target *target, Thread *thread, const ProcSyscall *call)
{
    Snapshot *snapshot = thread->snapshot;
    Registers registers = registers_from_syscall(call, snapshot->is_32_bit);
    locks_note_blocked(target, thread);
    stack_copy_take(snapshot, &registers);
    languages_read_stack(target, thread);
    snapshot->after_call = call->number >= 0;
    snapshot->torn = !stayed_blocked(target, thread);
    languages_finish_stack(target, thread);
}

/* An fsync blocks several times over. Nothing closes and opens a file, and gets back to this very
 * call, in the microseconds between two readings. */
static bool is_still_in(const Thread *thread, const ProcSyscall *call)
{
    ProcSyscall now;
    return procfs_read_syscall(thread->task, &files_of(thread)->syscall, &now) && !now.running &&
           now.number == call->number && now.sp == call->sp && now.pc == call->pc &&
           memcmp(now.arguments, call->arguments, sizeof now.arguments) == 0;
}

static bool names_path(const Call *call)
{
    CallRole role = call_role(call);
    return role == CALL_PATH || role == CALL_PATH_AT || role == CALL_EXEC;
}

static bool waits_on_file(const Snapshot *snapshot)
{
    return snapshot->descriptor_count == 1 && snapshot->descriptors &&
           g_array_index(snapshot->descriptors, Descriptor, 0).type == DESCRIPTOR_FILE;
}

static void read_facts(const Target *target, Thread *thread, const ProcSyscall *call)
{
    Snapshot *snapshot = thread->snapshot;
    if (names_path(&snapshot->call)) {
        calls_read_path(thread, &snapshot->call);
        /* The buffer may hold anything by now. */
        if (!stayed_blocked(target, thread) && !is_still_in(thread, call))
            calls_forget(snapshot);
        return;
    }
    wait_facts_read(snapshot, &files_of(thread)->epoll, large_sets_of(thread->process));
    /* An epoll set names its members' inodes itself. */
    if (snapshot->descriptors && call_role(&snapshot->call) != CALL_EPOLL)
        wait_facts_confirm(snapshot, sighted_of(thread->process),
                           (snapshot->torn || !stayed_blocked(target, thread)) &&
                               !(waits_on_file(snapshot) && is_still_in(thread, call)));
}

/* For a thread that counts as running, and whose stack was taken in place. */
static void read_running_call(const Target *target, Thread *thread, const ProcSyscall *raw)
{
    Snapshot *snapshot = thread->snapshot;
    Call call = call_decode(raw, snapshot->is_32_bit, memory_reader(&thread->task));
    snapshot->landed_on_call = call.syscall;
    calls_forget(snapshot);
    calls_read_blocked(thread, &call);
    if ((snapshot->descriptors || snapshot->path) && !stayed_blocked(target, thread) &&
        !is_still_in(thread, raw))
        calls_forget(snapshot);
}

/* A torn reading still counts as the wait that it was. Dropping it, or trying again, would make
 * short waits look rarer than they are. */
static void read_blocked(Target *target, Thread *thread, const ProcSyscall *call)
{
    Snapshot *snapshot = new_snapshot(thread, 'S');
    thread_touch(thread, snapshot);
    bool first = !thread->id && thread->stat.state != 'R';
    unsigned refusals = guard_count_refusals();
    /* Reading the stack waits for the same lock as these do, and so outlasts their wait. */
    if (call->number < 0 || syscall_find(call->number, snapshot->is_32_bit)->role == CALL_MEMORY)
        wait_facts_read_wchan(snapshot);
    snapshot->call = call_decode_wait(call, snapshot->is_32_bit, memory_reader(&thread->task));
    /* A wait for a disk may be over, and its file closed, before the stack has been copied. */
    bool is_brief = call_role(&snapshot->call) == CALL_FILE;
    if (is_brief)
        read_facts(target, thread, call);
    copy_in_place(target, thread, call);
    if (!is_brief)
        read_facts(target, thread, call);
    languages_read_wait(target, thread);
    if (!first && !thread_read_stat(target, thread))
        return;
    if (thread->stat.state != 'R')
        snapshot->state = thread->stat.state;
    else if (call->number < 0 || wait_facts_suggest_disk(snapshot))
        snapshot->state = 'D';
    if (!snapshot->wchan && (thread->stat.state == 'D' || snapshot->path))
        wait_facts_read_wchan(snapshot);
    hazard_note_blocked(thread, snapshot);
    /* A reading that the worker has to cut would stand for the whole wait. */
    thread->settled = !snapshot->torn && (snapshot->copies[0].size || !call->pc) &&
                      guard_count_refusals() == refusals && !snapshot->language_wait.is_unsettled &&
                      !(snapshot->mappings && snapshot->mappings->is_partial);
    thread->settled_arrivals = thread->counters.arrivals;
    returns_remember(target, thread, call);
}

/* Its last sample stands. */
static void note_return(const Target *target, Thread *thread)
{
    locks_note_blocked(target, thread);
    thread_touch(thread, NULL);
    thread->settled = true;
    thread->settled_arrivals = thread->counters.arrivals;
}

static void read_without_access(Target *target, Thread *thread, int cause)
{
    if (!thread_read_stat(target, thread))
        return;
    Process *process = thread->process;
    bool denied = (cause == EACCES || cause == EPERM) && !(thread->stat.flags & TASK_EXITING);
    if (denied && !process->denied && !process->execed) {
        process->denied = true;
        batch_notice(target->batch, (Notice){NOTICE_DENIED, .name = thread->stat.name});
    }
    thread_touch(thread, new_snapshot(thread, thread->stat.state));
    thread->was_running = thread->stat.state == 'R';
    thread->settled = denied && thread->stat.state != 'R';
    thread->settled_arrivals = thread->counters.arrivals;
}

/* The kernel runs it on the process's behalf. Its registers are a copy of its creator's, and a stop
 * would show nothing more. */
static bool is_kernel_worker(const Thread *thread)
{
    return thread->stat.flags & (TASK_IO_WORKER | TASK_USER_WORKER) &&
           thread->task.tid != thread->task.pid;
}

static void read_kernel_worker(Target *target, Thread *thread, bool running)
{
    Snapshot *snapshot = new_snapshot(thread, 'R');
    thread_touch(thread, snapshot);
    snapshot->kernel_role =
        thread->stat.flags & TASK_IO_WORKER ? "[io_uring worker]" : "[kernel worker]";
    if (running)
        return;
    wait_facts_read_wchan(snapshot);
    if (!thread_read_stat(target, thread))
        return;
    snapshot->state = thread->stat.state;
    thread->settled = snapshot->state != 'R' && stayed_blocked(target, thread);
    thread->settled_arrivals = thread->counters.arrivals;
}

static bool seems_unchanged(const Thread *thread)
{
    return thread->settled && thread->counters.arrivals <= thread->settled_arrivals &&
           !thread->hints->read_again;
}

static bool may_be_queued(const Target *target, const Thread *thread)
{
    /* Below the mark, it is still on its way back from a stop of ours. */
    if (thread->process->denied || thread->was_running ||
        thread->counters.arrivals < thread->settled_arrivals)
        return false;
    return !target->has_schedstat || (thread->wakes && target->now_ns - thread->ran_ns < HOT_NS);
}

static void note_activity(const Target *target, Thread *thread, bool running)
{
    bool first = !thread->id;
    if (first || running || thread->counters.arrivals > thread->settled_arrivals ||
        thread->was_running) {
        thread->ran = true;
        thread->ran_ns = target->now_ns;
        thread->wakes += running || !first;
        thread->process->descriptors.outdated = true;
    }
    thread->was_running = running;
    thread->settled = false;
    thread->hints->read_again = false;
    thread_set_recent(thread, true);
}

/* A thread that calls exec takes over the leader's id, with counters of its own. Under --freeze all
 * a sleeper also gains CPU time on its way back from our stop. */
static bool was_replaced(const Target *target, const Thread *thread, const Schedstat *before)
{
    const Schedstat *now = &thread->counters;
    if (thread->task.tid != thread->task.pid)
        return false;
    return now->arrivals < before->arrivals ||
           (now->arrivals == before->arrivals && now->cpu_ns != before->cpu_ns &&
            target->options.freeze != FREEZE_ALL);
}

/* A thread that is queued for a CPU has yet to leave the wait that it was woken from. Some calls
 * would then report our stop in place of their timeout, and to repair that starts it again. */
static bool read_woken_in_place(const Target *target, Thread *thread)
{
    const LastBlock *block = last_block_of(thread);
    if (!target->has_schedstat || !block->call.pc || block->arrivals != thread->counters.arrivals)
        return false;
    const Syscall *syscall =
        call_decode(&block->call, thread->snapshot->is_32_bit, memory_reader(&thread->task))
            .syscall;
    if (!syscall || !(syscall->flags & (CALL_REPEATABLE | CALL_IRREVERSIBLE)))
        return false;
    copy_in_place(target, thread, &block->call);
    if (thread->snapshot->torn) {
        thread_touch(thread, new_snapshot(thread, 'R'));
        return false;
    }
    read_running_call(target, thread, &block->call);
    thread->settled = thread->snapshot->copies[0].size;
    thread->settled_arrivals = block->arrivals;
    return true;
}

int64_t look_at_thread(Target *target, Thread *thread)
{
    thread->looked_at = target->serial;
    Schedstat before = thread->counters;
    if (!thread_read_counters(target, thread, &thread->counters) && errno != EWOULDBLOCK) {
        thread_set_gone(target, thread);
        return 0;
    }
    bool unchanged = seems_unchanged(thread) && !was_replaced(target, thread, &before);
    if (unchanged && returns_take_doubt(thread)) {
        if (!thread_read_stat(target, thread))
            return 0;
        thread->hints->read_again = thread->stat.state != 'S' && thread->stat.state != 'R';
        unchanged = !thread->hints->read_again;
    }
    if (unchanged && !may_be_queued(target, thread))
        return 0;
    if (!thread->id && !thread_read_stat(target, thread))
        return 0;
    if (!unchanged)
        languages_prepare(target, thread);
    bool was_near = thread->task.tid == target->followed_tid && thread->stat.cpu == target->cpu;
    int64_t seen_ns = 0;
    ProcSyscall call;
    if (!read_syscall(thread, &call)) {
        int cause = errno;
        note_activity(target, thread, false);
        read_without_access(target, thread, cause);
    } else if (is_kernel_worker(thread)) {
        if (unchanged && !call.running)
            return 0;
        note_activity(target, thread, call.running);
        read_kernel_worker(target, thread, call.running);
    } else if (call.running) {
        seen_ns = clock_now();
        note_activity(target, thread, true);
        thread_touch(thread, new_snapshot(thread, 'R'));
        if ((was_near && !thread_read_stat(target, thread)) || read_woken_in_place(target, thread))
            seen_ns = 0;
    } else if (!unchanged && thread->settled && !thread->hints->read_again &&
               returns_prove(target, thread, &call)) {
        note_activity(target, thread, false);
        note_return(target, thread);
    } else if (!unchanged) {
        note_activity(target, thread, false);
        read_blocked(target, thread, &call);
        /* An earlier pause's stop has just come, and it would be running otherwise. */
        if (thread->snapshot && thread->snapshot->state == 't' &&
            freezer_is_stopping(target->freezer, thread->task.tid)) {
            seen_ns = clock_now();
            note_activity(target, thread, true);
            thread_touch(thread, new_snapshot(thread, 'R'));
        }
    }
    if (thread->snapshot)
        thread->snapshot->is_near = was_near && thread->stat.cpu == target->cpu;
    return seen_ns;
}

void look_at_ambushed(Target *target, Thread *thread)
{
    thread->looked_at = target->serial;
    note_activity(target, thread, true);
    thread_touch(thread, new_snapshot(thread, 'R'));
    thread->snapshot->absence = STACK_LATE;
    thread->snapshot->is_near = true;
    faults_glance(target, thread);
    freezer_wait_briefly(target->freezer);
    thread_read_stat(target, thread);
}

static bool is_blocked(const Target *target, Thread *thread, ProcSyscall *call)
{
    return thread_read_counters(target, thread, &thread->counters) && read_syscall(thread, call) &&
           !call->running;
}

bool look_at_late_sleeper(Target *target, Thread *thread)
{
    ProcSyscall call;
    if (!is_blocked(target, thread, &call))
        return false;
    copy_in_place(target, thread, &call);
    read_running_call(target, thread, &call);
    return true;
}

bool look_again_at_sleeper(Target *target, Thread *thread)
{
    ProcSyscall call;
    if (is_kernel_worker(thread) || !is_blocked(target, thread, &call) || !seems_unchanged(thread))
        return false;
    /* It will not be stopped again, and what its one stop read is better than this would be. */
    const Syscall *syscall =
        call_decode(&call, thread->process->mappings->is_32_bit, memory_reader(&thread->task))
            .syscall;
    if (syscall && syscall->flags & CALL_REPEATABLE)
        return false;
    read_blocked(target, thread, &call);
    return thread->snapshot;
}
