#include "sampler/capture/target.h"

#include <errno.h>
#include <unistd.h>

enum {
    MAX_THREADS = 100000
};

typedef struct {
    GHashTable *processes; /* by pid */
    GHashTable *threads;   /* by tid */
} Directory;

typedef struct {
    GHashTable *by_inner_tid;
    ProcFile stat; /* open, it fails once the process has gone, whoever has the pid by then */
    ProcFile task_folder;
    uint64_t image;
    bool zombie_leader;
    bool may_grow;
} Membership;

static void directory_clear(Directory *directory)
{
    g_hash_table_unref(directory->processes);
    g_hash_table_unref(directory->threads);
}

static void membership_clear(Membership *membership)
{
    g_hash_table_unref(membership->by_inner_tid);
    proc_file_close(&membership->stat);
    proc_file_close(&membership->task_folder);
}

DEFINE_STATE(Directory, directory_of, Target, for_life, directory_clear)
DEFINE_STATE(Membership, membership_of, Process, for_life, membership_clear)
DEFINE_STATE(ProcFile, counters_file_of, Thread, for_life, proc_file_close)
DEFINE_STATE(ProcFile, stat_file_of, Thread, while_recent, proc_file_close)

static void thread_free(Thread *thread)
{
    states_clear(&thread->while_recent);
    states_clear(&thread->until_exec);
    states_clear(&thread->for_life);
    g_clear_pointer(&thread->snapshot, snapshot_free);
    g_atomic_rc_box_release(thread->hints);
    g_free(thread);
}

static void process_free(Process *process)
{
    g_ptr_array_unref(process->threads);
    g_ptr_array_unref(process->seats);
    g_ptr_array_unref(process->recent);
    g_ptr_array_unref(process->touched);
    states_clear(&process->until_exec);
    states_clear(&process->for_life);
    mappings_unref(process->mappings);
    descriptor_table_clear(&process->descriptors);
    g_free(process);
}

Target *target_new(const TargetOptions *options, const StopHandlers *handlers)
{
    Target *target = g_new0(Target, 1);
    target->options = *options;
    target->has_schedstat = procfs_has_schedstat();
    target->processes = g_ptr_array_new_with_free_func((GDestroyNotify)process_free);
    *directory_of(target) = (Directory){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    target->freezer = freezer_new(handlers, target);
    target->sockets = sockets_new();
    target->batch = batch_new();
    return target;
}

void target_free(Target *target)
{
    batch_free(target->batch);
    freezer_free(target->freezer);
    sockets_free(target->sockets);
    g_ptr_array_unref(target->processes);
    states_clear(&target->for_life);
    g_free(target);
}

Process *target_find_process(const Target *target, int pid)
{
    return g_hash_table_lookup(directory_of(target)->processes, GINT_TO_POINTER(pid));
}

Thread *target_find_thread(const Target *target, int tid)
{
    return g_hash_table_lookup(directory_of(target)->threads, GINT_TO_POINTER(tid));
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
    *membership_of(process) =
        (Membership){g_hash_table_new(NULL, NULL), stat_file, .image = stat.image};
    process->pid = pid;
    process->inner_pid = status.inner_tid;
    process->is_nested = status.is_nested;
    process->parent = stat.parent;
    process->started_ns = stat.started_ns;
    if (pid == target->options.launched_pid)
        target->launched_ns = stat.started_ns;
    if (!target->has_schedstat || clock_getcpuclockid(pid, &process->clock) != 0)
        process->clock = 0;
    process->threads = g_ptr_array_new_with_free_func((GDestroyNotify)thread_free);
    process->seats = g_ptr_array_new_with_free_func((GDestroyNotify)thread_free);
    process->recent = g_ptr_array_new();
    process->touched = g_ptr_array_new();
    g_ptr_array_add(target->processes, process);
    g_hash_table_insert(directory_of(target)->processes, GINT_TO_POINTER(pid), process);
    target->generation++;
}

Thread *process_add_seat(Process *process)
{
    Thread seat = {process, .is_seat = true, .hints = g_atomic_rc_box_new0(StackHints)};
    g_ptr_array_add(process->seats, g_memdup2(&seat, sizeof seat));
    return process->seats->pdata[process->seats->len - 1];
}

void seat_vacate(Target *target, Thread *seat)
{
    if (seat->settled) {
        batch_observe(target->batch, &(Observation){.thread = seat->id, .gone = true});
        target->thread_lost_at = target->serial;
    }
    if (seat->touched)
        g_ptr_array_remove(seat->process->touched, seat);
    seat->settled = seat->touched = false;
    g_clear_pointer(&seat->snapshot, snapshot_free);
    states_clear(&seat->until_exec);
}

static void remove_seats(Target *target, const Process *process)
{
    for (guint i = 0; i < process->seats->len; i++)
        seat_vacate(target, process->seats->pdata[i]);
    g_ptr_array_set_size(process->seats, 0);
}

void target_remove_ended(Target *target, void (*before)(Target *target, Process *process))
{
    for (guint i = target->processes->len; i-- > 0;) {
        Process *process = target->processes->pdata[i];
        if (!process->ended &&
            (g_hash_table_size(membership_of(process)->by_inner_tid) || process_is_alive(process)))
            continue;
        for (guint t = 0; t < process->threads->len; t++)
            thread_set_gone(target, process->threads->pdata[t]);
        remove_seats(target, process);
        before(target, process);
        g_hash_table_remove(directory_of(target)->processes, GINT_TO_POINTER(process->pid));
        g_ptr_array_remove_index(target->processes, i);
        target->generation++;
    }
}

Thread *process_find_thread(const Process *process, int inner_tid)
{
    return g_hash_table_lookup(membership_of(process)->by_inner_tid, GINT_TO_POINTER(inner_tid));
}

bool process_has_unknown_threads(Process *process)
{
    Membership *membership = membership_of(process);
    /* Only a thread that runs can start another. It may do so after this count, and be asleep by
     * the time that it is read, so the next pause counts too. */
    bool may_have_grown = process->touched->len || membership->may_grow;
    membership->may_grow = process->touched->len;
    if (process->lost_thread || !process->threads->len)
        return true;
    return may_have_grown && procfs_count_threads(process->pid, &membership->task_folder) !=
                                 process->threads->len + membership->zombie_leader;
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
    g_hash_table_insert(directory_of(target)->threads, GINT_TO_POINTER(tid), thread);
    g_hash_table_insert(membership_of(process)->by_inner_tid, GINT_TO_POINTER(thread->inner_tid),
                        thread);
    thread_set_recent(thread, true);
    process->wants_mappings = true; /* for its stack */
}

static bool is_same_process(Process *process)
{
    ProcStat stat;
    return procfs_read_stat((Task){process->pid, process->pid}, &membership_of(process)->stat,
                            &stat)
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
        if (g_hash_table_size(directory_of(target)->threads) >= MAX_THREADS) {
            batch_notice(target->batch, (Notice){NOTICE_TOO_MANY_THREADS, .number = MAX_THREADS});
            break;
        }
        if (!target_find_thread(target, tid))
            add_thread(target, process, tid);
    }
    /* A zombie leader is listed again each time, since exec from another thread revives it. */
    membership_of(process)->zombie_leader = false;
    membership_of(process)->may_grow = true;
}

/* The count comes first: a thread may be just taking over its dead leader's id, in exec. */
bool process_is_alive(Process *process)
{
    ProcStat leader;
    unsigned threads = procfs_count_threads(process->pid, &membership_of(process)->task_folder);
    if (!procfs_read_stat((Task){process->pid, process->pid}, &membership_of(process)->stat,
                          &leader))
        return errno == EWOULDBLOCK || (threads > 1 && !membership_of(process)->stat.fd_plus_one);
    return leader.started_ns == process->started_ns &&
           (threads > 1 || (leader.state != 'Z' && leader.state != 'X'));
}

bool process_has_image(const Process *process, uint64_t image)
{
    return !process->execed && image == membership_of(process)->image;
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

Blocker process_as_blocker(const Process *process)
{
    Blocker blocker = {.link = LINK_CHANGING};
    for (guint i = 0; i < process->threads->len && !blocker.holder; i++)
        blocker.holder = ((const Thread *)process->threads->pdata[i])->id;
    if (blocker.holder)
        blocker.link = g_hash_table_size(membership_of(process)->by_inner_tid) == 1 ? LINK_THREAD
                                                                                    : LINK_PROCESS;
    return blocker;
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
    g_clear_pointer(&thread->snapshot, snapshot_free);
}

void process_renew(Target *target, Process *process)
{
    for (guint i = 0; i < process->threads->len; i++) {
        Thread *thread = process->threads->pdata[i];
        withdraw(target, thread);
        states_clear(&thread->until_exec);
        thread->hints->top = thread->hints->size = thread->hints->other_stack = 0;
        if (!thread->gone)
            thread_set_recent(thread, true);
    }
    remove_seats(target, process);
    process->id = 0;
    process->execed = process->denied = false;
    states_clear(&process->until_exec);
    descriptor_table_clear(&process->descriptors);
    g_clear_pointer(&process->mappings, mappings_unref);
    target->generation++;
}

void process_sweep(Process *process)
{
    for (guint i = process->recent->len; i-- > 0;) {
        const Thread *thread = process->recent->pdata[i];
        if (!thread->recent || thread->gone)
            g_ptr_array_remove_index_fast(process->recent, i);
    }
    for (guint i = process->threads->len; process->lost_thread && i-- > 0;) {
        if (((Thread *)process->threads->pdata[i])->gone)
            g_ptr_array_remove_index_fast(process->threads, i);
    }
    process->lost_thread = false;
}

void thread_set_recent(Thread *thread, bool recent)
{
    if (recent && !thread->recent)
        g_ptr_array_add(thread->process->recent, thread);
    if (!recent)
        states_clear(&thread->while_recent);
    thread->recent = recent;
}

void thread_set_gone(Target *target, Thread *thread)
{
    if (thread->gone)
        return;
    withdraw(target, thread);
    thread->gone = true;
    thread->process->lost_thread = true;
    g_hash_table_remove(directory_of(target)->threads, GINT_TO_POINTER(thread->task.tid));
    g_hash_table_remove(membership_of(thread->process)->by_inner_tid,
                        GINT_TO_POINTER(thread->inner_tid));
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
               ? procfs_read_schedstat(thread->task, counters_file_of(thread), counters)
               : procfs_read_switches(thread->task, counters_file_of(thread), counters);
}

bool thread_read_stat(Target *target, Thread *thread)
{
    Process *process = thread->process;
    ProcStat stat;
    bool first = !thread->stat.state;
    bool read = procfs_read_stat(thread->task, first ? NULL : stat_file_of(thread), &stat);
    if (!read && errno == EWOULDBLOCK && !first)
        return true;
    if (!read || stat.state == 'Z' || stat.state == 'X' ||
        (!first && stat.started_ns != thread->stat.started_ns)) {
        membership_of(process)->zombie_leader |=
            read && stat.state == 'Z' && thread->task.tid == process->pid;
        thread_set_gone(target, thread);
        return false;
    }
    if (stat.image && stat.image != membership_of(process)->image) {
        membership_of(process)->image = stat.image;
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
