#include "sampler/capture/target.h"

#include "sampler/capture/holders/holders.h"
#include "sampler/capture/stop/stops.h"
#include "sampler/linux/clock.h"
#include "sampler/linux/memory.h"
#include "sampler/linux/module_store.h"

#include <errno.h>
#include <unistd.h>

/* A process that swaps libraries within one pause has shown it by then. */
#define PROOF_NS (100 * NS_PER_MS)

/* A long sleeper needs only its counters. */
static void close_files_of_recent(Thread *thread)
{
    proc_file_close(&thread->files.syscall);
    proc_file_close(&thread->files.stat);
    proc_file_close(&thread->files.io);
    proc_file_close(&thread->files.children);
    epoll_memory_clear(&thread->epoll);
}

static void thread_free(Thread *thread)
{
    proc_file_close(&thread->files.counters);
    close_files_of_recent(thread);
    g_clear_pointer(&thread->snapshot, snapshot_free);
    g_clear_pointer(&thread->perf, perf_ring_free);
    g_clear_pointer(&thread->wait.descriptors, g_array_unref);
    g_atomic_rc_box_release(thread->hints);
    g_free(thread);
}

static void process_free(Process *process)
{
    g_ptr_array_unref(process->threads);
    g_ptr_array_unref(process->recent);
    g_ptr_array_unref(process->touched);
    g_ptr_array_unref(process->watched);
    g_hash_table_unref(process->by_inner_tid);
    g_hash_table_unref(process->locks);
    g_hash_table_unref(process->large_epolls);
    proc_file_close(&process->stat);
    proc_file_close(&process->task_folder);
    proc_file_close(&process->status);
    mappings_unref(process->mappings);
    g_clear_pointer(&process->live_walker, live_walker_free);
    descriptor_table_clear(&process->descriptors);
    g_free(process);
}

Target *target_new(const TargetOptions *options)
{
    Target *target = g_new0(Target, 1);
    target->options = *options;
    target->has_schedstat = procfs_has_schedstat();
    target->has_children_files = access("/proc/thread-self/children", R_OK) == 0;
    target->processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_free);
    target->by_pid = g_hash_table_new(NULL, NULL);
    target->by_tid = g_hash_table_new(NULL, NULL);
    target->waiters = g_hash_table_new(NULL, NULL);
    target->modules = module_store_new();
    target->sockets = sockets_new();
    target->freezer = freezer_new(&stop_handlers, target);
    target->cgroup = cgroup_new(options->first_pid);
    target->batch = batch_new();
    return target;
}

void target_free(Target *target)
{
    batch_free(target->batch);
    freezer_free(target->freezer);
    cgroup_free(target->cgroup);
    proc_file_close(&target->own_children);
    g_ptr_array_unref(target->processes);
    g_hash_table_unref(target->by_pid);
    g_hash_table_unref(target->by_tid);
    g_hash_table_unref(target->waiters);
    module_store_free(target->modules);
    sockets_free(target->sockets);
    g_free(target);
}

Process *target_find_process(const Target *target, int pid)
{
    return g_hash_table_lookup(target->by_pid, GINT_TO_POINTER(pid));
}

Thread *target_find_thread(const Target *target, int tid)
{
    return g_hash_table_lookup(target->by_tid, GINT_TO_POINTER(tid));
}

void target_add_process(Target *target, int pid)
{
    Task leader = {pid, pid};
    ProcStat stat;
    ProcStatus status;
    ProcFile stat_file = {0};
    if (pid == getpid() || pid == getppid() || target_find_process(target, pid) ||
        !procfs_read_stat(leader, &stat_file, &stat) ||
        (stat.state == 'Z' && procfs_count_threads(pid, NULL) <= 1) ||
        !procfs_read_status(leader, NULL, &status)) {
        proc_file_close(&stat_file);
        return;
    }
    Process *process = g_new0(Process, 1);
    process->stat = stat_file;
    process->pid = pid;
    process->inner_pid = status.inner_tid;
    process->is_nested = status.is_nested;
    process->parent = stat.parent;
    process->started_ns = stat.started_ns;
    process->image = stat.image;
    process->has_clock = target->has_schedstat && clock_getcpuclockid(pid, &process->clock) == 0;
    process->threads = g_ptr_array_new_with_free_func((GDestroyNotify)thread_free);
    process->recent = g_ptr_array_new();
    process->touched = g_ptr_array_new();
    process->watched = g_ptr_array_new();
    process->by_inner_tid = g_hash_table_new(NULL, NULL);
    process->locks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    process->large_epolls = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_ptr_array_add(target->processes, process);
    g_hash_table_insert(target->by_pid, GINT_TO_POINTER(pid), process);
    target->generation++;
}

void target_remove_process(Target *target, guint index)
{
    const Process *process = target->processes->pdata[index];
    g_hash_table_remove(target->by_pid, GINT_TO_POINTER(process->pid));
    g_ptr_array_remove_index(target->processes, index);
    target->generation++;
}

static void add_thread(Target *target, Process *process, int tid)
{
    Task task = {process->pid, tid};
    ProcStatus status = {.inner_tid = tid};
    if (process->is_nested && !procfs_read_status(task, NULL, &status))
        return;
    Thread *thread = g_new0(Thread, 1);
    thread->process = process;
    thread->task = task;
    thread->inner_tid = status.inner_tid;
    thread->hints = g_atomic_rc_box_new0(StackHints);
    g_ptr_array_add(process->threads, thread);
    g_hash_table_insert(target->by_tid, GINT_TO_POINTER(tid), thread);
    g_hash_table_insert(process->by_inner_tid, GINT_TO_POINTER(thread->inner_tid), thread);
    thread_set_recent(thread, true);
    process->wants_mappings = true; /* for its stack */
}

static bool is_same_process(Process *process)
{
    ProcStat stat;
    return procfs_read_stat((Task){process->pid, process->pid}, &process->stat, &stat)
               ? stat.started_ns == process->started_ns
               : errno == EWOULDBLOCK;
}

void process_list_threads(Target *target, Process *process)
{
    char path[PROC_PATH_MAX];
    g_snprintf(path, sizeof path, "/proc/%d/task", process->pid);
    g_autoptr(GArray) tids = procfs_list_numbers(process->pid, path, MAX_THREADS);
    if (!is_same_process(process)) {
        process->ended = true;
        return;
    }
    for (guint i = 0; tids && i < tids->len; i++) {
        int tid = g_array_index(tids, int, i);
        if (g_hash_table_size(target->by_tid) >= MAX_THREADS) {
            batch_notice(target->batch, (Notice){NOTICE_TOO_MANY_THREADS, .number = MAX_THREADS});
            break;
        }
        if (!target_find_thread(target, tid))
            add_thread(target, process, tid);
    }
    /* A zombie leader is listed again each time, since exec from another thread revives it. */
    process->zombie_leader = false;
}

/* The count comes first: a thread may be just taking over its dead leader's id, in exec. */
bool process_is_alive(Process *process)
{
    ProcStat leader;
    unsigned threads = procfs_count_threads(process->pid, &process->task_folder);
    if (!procfs_read_stat((Task){process->pid, process->pid}, &process->stat, &leader))
        return errno == EWOULDBLOCK || (threads > 1 && !process->stat.fd_plus_one);
    return leader.started_ns == process->started_ns &&
           (threads > 1 || (leader.state != 'Z' && leader.state != 'X'));
}

Task process_task(const Process *process)
{
    for (guint i = 0; i < process->threads->len; i++) {
        const Thread *thread = process->threads->pdata[i];
        if (!thread->gone && thread->stat.state)
            return thread->task;
    }
    guint count = process->threads->len;
    return count ? ((Thread *)process->threads->pdata[count - 1])->task
                 : (Task){process->pid, process->pid};
}

bool process_read_mappings(Target *target, Process *process)
{
    if (!process->mappings && process->threads->len > 1)
        memory_probe(process_task(process));
    int64_t began_ns = clock_now();
    Mappings *mappings = mappings_read(process_task(process), target->modules);
    process->next_mappings_ns = clock_ration(began_ns);
    process->wants_mappings = !mappings || mappings->is_partial;
    if (!mappings ||
        (mappings->is_partial && process->mappings && !process->mappings->is_partial)) {
        mappings_unref(mappings);
        return false;
    }
    if (process->mappings && !process->mappings->is_partial) {
        mappings->swaps_code = !mappings_extend(mappings, process->mappings);
        mappings->unproven_until_ns = process->mappings->unproven_until_ns;
    } else if (process->started_ns < target->boot_origin_ns && !target->options.launched_pid) {
        mappings->unproven_until_ns = clock_now() + PROOF_NS + target->options.interval_ns;
    }
    mappings_unref(process->mappings);
    process->mappings = mappings;
    g_clear_pointer(&process->live_walker, live_walker_free);
    return !mappings->is_partial;
}

static void withdraw(Target *target, Thread *thread)
{
    if (thread->id) {
        batch_observe(target->batch, &(Observation){.thread = thread->id, .gone = true});
        target->announced--;
        target->thread_lost_at = target->serial;
    }
    thread->id = 0;
    thread->settled = false;
    thread->claim = (Claim){0};
    holders_forget(target, thread);
    g_clear_pointer(&thread->perf, perf_ring_free);
    g_clear_pointer(&thread->snapshot, snapshot_free);
}

void process_renew(Target *target, Process *process)
{
    for (guint i = 0; i < process->threads->len; i++) {
        Thread *thread = process->threads->pdata[i];
        withdraw(target, thread);
        thread->hazard = (Hazard){0};
        thread->last_block = (LastBlock){0};
        thread->hints->top = thread->hints->size = thread->hints->other_stack = 0;
        if (!thread->gone)
            thread_set_recent(thread, true);
    }
    process->id = 0;
    process->execed = process->denied = false;
    g_ptr_array_set_size(process->watched, 0);
    g_hash_table_remove_all(process->locks);
    descriptor_table_clear(&process->descriptors);
    g_clear_pointer(&process->mappings, mappings_unref);
    target->generation++;
}

void process_sweep(Target *target, Process *process)
{
    for (guint i = process->recent->len; i-- > 0;) {
        const Thread *thread = process->recent->pdata[i];
        if (!thread->recent || thread->gone)
            g_ptr_array_remove_index_fast(process->recent, i);
    }
    for (guint i = process->threads->len; process->lost_thread && i-- > 0;) {
        Thread *thread = process->threads->pdata[i];
        if (!thread->gone)
            continue;
        holders_forget(target, thread);
        g_ptr_array_remove_index_fast(process->threads, i);
    }
    process->lost_thread = false;
}

void thread_set_recent(Thread *thread, bool recent)
{
    if (recent && !thread->recent)
        g_ptr_array_add(thread->process->recent, thread);
    if (!recent)
        close_files_of_recent(thread);
    thread->recent = recent;
}

void thread_set_gone(Target *target, Thread *thread)
{
    if (thread->gone)
        return;
    withdraw(target, thread);
    thread->gone = true;
    thread->process->lost_thread = true;
    g_hash_table_remove(target->by_tid, GINT_TO_POINTER(thread->task.tid));
    g_hash_table_remove(thread->process->by_inner_tid, GINT_TO_POINTER(thread->inner_tid));
}

void thread_touch(Thread *thread, Snapshot *snapshot)
{
    if (snapshot) {
        g_clear_pointer(&thread->snapshot, snapshot_free);
        thread->snapshot = snapshot;
    }
    if (!thread->touched)
        g_ptr_array_add(thread->process->touched, thread);
    thread->touched = true;
}

bool thread_read_counters(const Target *target, Thread *thread, Schedstat *counters)
{
    return target->has_schedstat
               ? procfs_read_schedstat(thread->task, &thread->files.counters, counters)
               : procfs_read_switches(thread->task, &thread->files.counters, counters);
}

bool thread_read_stat(Target *target, Thread *thread)
{
    Process *process = thread->process;
    ProcStat stat;
    bool first = !thread->stat.state;
    bool read = procfs_read_stat(thread->task, first ? NULL : &thread->files.stat, &stat);
    if (!read && errno == EWOULDBLOCK && !first)
        return true;
    if (!read || stat.state == 'Z' || stat.state == 'X' ||
        (!first && stat.started_ns != thread->stat.started_ns)) {
        process->zombie_leader |= read && stat.state == 'Z' && thread->task.tid == process->pid;
        thread_set_gone(target, thread);
        return false;
    }
    if (stat.image && stat.image != process->image) {
        process->image = stat.image;
        process->execed = true;
    }
    if (!stat.image && !first) /* exec has set the name, but is not yet the new program */
        g_strlcpy(stat.name, thread->stat.name, sizeof stat.name);
    if (stat.parent != process->parent)
        target->generation++;
    process->parent = stat.parent;
    thread->stat = stat;
    return true;
}
