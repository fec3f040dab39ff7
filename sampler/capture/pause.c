#include "sampler/capture/pause.h"

#include "sampler/capture/brief_threads.h"
#include "sampler/capture/children.h"
#include "sampler/capture/holders/holders.h"
#include "sampler/capture/scan.h"
#include "sampler/capture/stop/stops.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/memory.h"

#include <string.h>

/* A process that keeps swapping its code is read again this often before its stacks are cut. */
enum {
    MAX_ROUNDS = 3
};

/* Reading `maps` holds up the target's mmap calls, and a JIT compiler can ask for it at each pause.
 */
enum {
    MAPPINGS_RATION = 4
};

static Thread *touched_thread(const Process *process, guint index)
{
    return process->touched->pdata[index];
}

/* New code cannot run without a page fault. If several threads are active, another may have taken
 * it since it was looked at. */
static bool may_have_new_code(Process *process)
{
    const Thread *only = process->recent->len == 1 ? process->recent->pdata[0] : NULL;
    bool is_known = only && only->id && !process->lost_thread;
    uint64_t before = process->faults_when_checked;
    process->faults_when_checked = is_known ? (uint64_t)only->id << 32 ^ only->stat.faults : 0;
    return !before || before != process->faults_when_checked;
}

static bool code_has_changed(Process *process)
{
    if (!may_have_new_code(process))
        return false;
    Task task = process_task(process);
    if (process->status_tid != task.tid)
        proc_file_close(&process->status);
    process->status_tid = task.tid;
    return process->mappings && mappings_are_stale(process->mappings, task, &process->status);
}

static bool read_mappings_again(Target *target, Process *process)
{
    int64_t began_ns = clock_now();
    if (!ration_allows(&process->stale_mappings))
        return false;
    bool is_read = process_read_mappings(target, process);
    ration_charge(&process->stale_mappings, began_ns, MAPPINGS_RATION);
    return is_read;
}

/* The mappings were read before the snapshots, so they are checked after them. False if the
 * snapshots cannot be trusted with either the old mappings or the new. */
static bool verify_snapshots(Target *target, Process *process)
{
    bool any = false, caught_swapping = false;
    for (guint i = 0; i < process->touched->len; i++) {
        Thread *thread = touched_thread(process, i);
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
    process->faults_when_checked = 0;
    bool extended = is_read ? mappings_extend(process->mappings, older) &&
                                  (!may_swap || mappings_have_same_files(process->mappings, older))
                            : !may_swap && !mappings_were_replaced(older, process_task(process));
    mappings_unref(older);
    for (guint i = 0; i < process->touched->len; i++) {
        Thread *thread = touched_thread(process, i);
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

static void take_snapshots(Target *target)
{
    bool hinted = atomic_exchange(&target->hinted, false);
    guint scanned = 0;
    stops_prepare(target);
    for (int pass = 0; pass < 2; pass++) {
        for (; scanned < target->processes->len; scanned++) {
            Process *process = target->processes->pdata[scanned];
            scan_process(target, process, hinted);
            children_find(target, process);
        }
        if (pass == 0)
            children_find_others(target);
    }
    stops_finish(target);
    for (guint i = 0; i < target->processes->len; i++) {
        Process *process = target->processes->pdata[i];
        for (int round = 1; !verify_snapshots(target, process) && round < MAX_ROUNDS; round++) {
            for (guint t = 0; t < process->threads->len; t++)
                ((Thread *)process->threads->pdata[t])->looked_at = 0;
            scan_process(target, process, true);
            children_find(target, process); /* it may have forked, and now sleep for good */
            stops_finish(target);
        }
    }
}

/* The kernel keeps 15 bytes of a name. The command line may have the rest. */
static void name_command(const Thread *thread, char command[THREAD_NAME_MAX])
{
    enum {
        KERNEL_NAME_LENGTH = 15
    };
    ProcStat leader = thread->stat;
    if (thread->task.tid != thread->task.pid)
        procfs_read_stat((Task){thread->task.pid, thread->task.pid}, NULL, &leader);
    g_strlcpy(command, leader.name, THREAD_NAME_MAX);
    if (strlen(command) < KERNEL_NAME_LENGTH)
        return;
    g_autofree char *program = memory_read_file(thread->task, "cmdline");
    g_autofree char *name = program ? g_path_get_basename(program) : NULL;
    if (name && g_str_has_prefix(name, command))
        g_strlcpy(command, name, THREAD_NAME_MAX);
}

static Usage usage_of(const Thread *thread)
{
    return (Usage){thread->id, thread->counters.cpu_ns, thread->counters.queued_ns,
                   thread->stat.user_ns, thread->stat.system_ns};
}

static void announce(Target *target, Thread *thread)
{
    Process *process = thread->process;
    if (!process->id) {
        ProcStatus status;
        ProcessNews news = {.pid = process->pid,
                            .inner_pid = process->inner_pid,
                            .uid = procfs_read_status(thread->task, NULL, &status) ? status.uid : 0,
                            .started_at = (clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) +
                                           process->started_ns) /
                                          NS_PER_SECOND};
        name_command(thread, news.command);
        process->id = ++target->process_ids;
        g_array_append_val(target->batch->processes, news);
    }
    ThreadNews news = {.process = process->id,
                       .tid = thread->task.tid,
                       .started_ns = thread->stat.started_ns - target->boot_origin_ns};
    if (!thread->id) {
        thread->id = ++target->thread_ids;
        target->announced++;
    } else if (strcmp(thread->announced_name, thread->stat.name) == 0) {
        return;
    }
    news.id = thread->id;
    g_strlcpy(news.name, thread->stat.name, sizeof news.name);
    g_strlcpy(thread->announced_name, thread->stat.name, sizeof thread->announced_name);
    g_array_append_val(target->batch->threads, news);
}

static void report_usage(Target *target, Thread *thread)
{
    Usage now = usage_of(thread);
    const Usage *before = &thread->reported;
    /* They can go back: exec from another thread puts its counters under the leader's id. */
    Usage gained = {
        thread->id, MAX(now.cpu_ns - before->cpu_ns, 0), MAX(now.queued_ns - before->queued_ns, 0),
        MAX(now.user_ns - before->user_ns, 0), MAX(now.system_ns - before->system_ns, 0)};
    thread->reported = now;
    thread->process->ledger.cpu_ns += gained.cpu_ns;
    thread->process->ledger.queued_ns += gained.queued_ns;
    if (!target->after_gap &&
        (gained.cpu_ns || gained.queued_ns || gained.user_ns || gained.system_ns))
        g_array_append_val(target->batch->usages, gained);
}

static void hand_over(Target *target, Process *process)
{
    for (guint i = 0; i < process->touched->len; i++) {
        Thread *thread = touched_thread(process, i);
        if (thread->id) {
            if (thread->hints->unknown_code && atomic_exchange(&thread->hints->unknown_code, false))
                process->wants_mappings = true;
            report_usage(target, thread);
            if (thread->snapshot)
                sockets_describe(target->sockets, thread->snapshot);
            batch_observe(target->batch, &(Observation){.thread = thread->id,
                                                        .ran = thread->ran,
                                                        .snapshot = thread->snapshot,
                                                        .claim = thread->claim});
            thread->snapshot = NULL;
        }
        thread->touched = thread->ran = false;
    }
    g_ptr_array_set_size(process->touched, 0);
}

static void remove_ended(Target *target)
{
    for (guint i = target->processes->len; i-- > 0;) {
        Process *process = target->processes->pdata[i];
        if (!process->ended &&
            (g_hash_table_size(process->by_inner_tid) || process_is_alive(process)))
            continue;
        for (guint t = 0; t < process->threads->len; t++)
            thread_set_gone(target, process->threads->pdata[t]);
        target_remove_process(target, i);
    }
}

Batch *pause_take(Target *target)
{
    target->serial++;
    target->now_ns = clock_now();
    target->waited_ns = 0;
    take_snapshots(target);
    remove_ended(target);
    for (guint p = 0; p < target->processes->len; p++) {
        Process *process = target->processes->pdata[p];
        scan_retire_sleepers(target, process);
        for (guint i = 0; i < process->touched->len; i++) {
            Thread *thread = touched_thread(process, i);
            if (thread->snapshot || thread->id)
                announce(target, thread);
        }
    }
    holders_update(target);
    for (guint p = 0; p < target->processes->len; p++) {
        hand_over(target, target->processes->pdata[p]);
        brief_threads_check(target, target->processes->pdata[p]);
        process_sweep(target, target->processes->pdata[p]);
    }
    target->after_gap = false;
    if (!target->announced)
        return NULL;
    Batch *batch = target->batch;
    target->batch = batch_new();
    return batch;
}
