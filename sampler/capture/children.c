#include "sampler/capture/children.h"

#include "sampler/linux/clock.h"

#include <stdlib.h>
#include <unistd.h>

/* Without --children, looking is only worth a note. */
#define NOTE_EVERY_NS (250 * NS_PER_MS)

typedef struct {
    ProcFile own_children;
    int64_t next_ns;
} Search;

static void search_clear(Search *search)
{
    proc_file_close(&search->own_children);
}

typedef struct {
    ProcFile children;
    bool is_due; /* it was running, so it may have forked and gone to sleep before its stop */
} Parent;

static void parent_clear(Parent *parent)
{
    proc_file_close(&parent->children);
}

DEFINE_STATE(Search, search_of, Target, for_life, search_clear)
DEFINE_STATE(Parent, parent_of, Thread, while_recent, parent_clear)

static bool kernel_lists_children(void)
{
    static int lists = -1;
    if (lists < 0)
        lists = access("/proc/thread-self/children", R_OK) == 0;
    return lists;
}

static void add_child(Target *target, int pid)
{
    if (target->options.children) {
        target_add_process(target, pid);
    } else if (!target_find_process(target, pid)) {
        batch_notice(target->batch,
                     (Notice){.kind = target->options.launched_pid ? NOTICE_LAUNCHED_CHILDREN
                                                                   : NOTICE_CHILDREN});
        search_of(target)->next_ns = INT64_MAX;
    }
}

static void add_children_of(Target *target, Task task, ProcFile *file)
{
    char start[2048];
    if (!procfs_read(task, "children", file, start, sizeof start))
        return;
    g_autofree char *whole =
        strlen(start) == sizeof start - 1 ? procfs_read_whole(task, "children") : NULL;
    char *at = whole ? whole : start;
    for (int pid; (pid = (int)strtol(at, &at, 10)) > 0;)
        add_child(target, pid);
}

void children_find(Target *target, Process *process)
{
    if (!kernel_lists_children() ||
        (!target->options.children && target->now_ns < search_of(target)->next_ns))
        return;
    for (guint i = 0; i < process->recent->len; i++) {
        Thread *thread = process->recent->pdata[i];
        Parent *parent = thread->wakes ? parent_of(thread) : NULL;
        if (!thread->touched && !(parent && parent->is_due))
            continue;
        add_children_of(target, thread->task,
                        parent && target->options.children ? &parent->children : NULL);
        if (parent)
            parent->is_due = thread->touched && thread->was_running;
    }
    /* The children of a thread that exits pass to a sibling, which may be asleep. */
    if (process->lost_thread)
        add_children_of(target, process_task(process), NULL);
}

static void search_all_processes(Target *target)
{
    g_autoptr(GArray) pids = procfs_list_numbers(getpid(), "/proc", G_MAXUINT);
    for (guint i = 0; pids && i < pids->len; i++) {
        int pid = g_array_index(pids, int, i);
        ProcStat stat;
        if (!target_find_process(target, pid) && procfs_read_stat((Task){pid, pid}, NULL, &stat) &&
            (target_find_process(target, stat.parent) ||
             (target->options.launched_pid && stat.parent == getpid())))
            add_child(target, pid);
    }
}

void children_find_others(Target *target)
{
    int64_t began_ns = clock_now();
    if (target->options.launched_pid && target->options.children && kernel_lists_children())
        add_children_of(target, (Task){getpid(), getpid()}, &search_of(target)->own_children);
    if (began_ns < search_of(target)->next_ns)
        return;
    if (!kernel_lists_children())
        search_all_processes(target);
    int64_t next_ns = target->options.children ? clock_ration(began_ns) : began_ns + NOTE_EVERY_NS;
    search_of(target)->next_ns = MAX(search_of(target)->next_ns, next_ns);
}
