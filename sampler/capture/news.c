#include "sampler/capture/news.h"

#include "sampler/capture/holders/holders.h"
#include "sampler/capture/labels.h"
#include "sampler/capture/languages.h"
#include "sampler/capture/objects/calls.h"
#include "sampler/capture/objects/faults.h"
#include "sampler/capture/objects/scripts.h"
#include "sampler/capture/unseen_waits.h"
#include "sampler/linux/clock.h"

/* What the worker last heard of a thread. */
typedef struct {
    char name[THREAD_NAME_MAX];
    Usage usage;
} Told;

typedef struct {
    uint32_t processes; /* these two are the latest ids */
    uint32_t threads;
} Registry;

DEFINE_STATE(Told, told_of, Thread, for_life, NULL)
DEFINE_STATE(Registry, registry_of, Target, for_life, NULL)

static Usage usage_of(const Thread *thread)
{
    return (Usage){thread->id,           thread->counters.cpu_ns, thread->counters.queued_ns,
                   thread->stat.user_ns, thread->stat.system_ns,  (int64_t)thread->stat.faults};
}

static void announce_process(Target *target, const Thread *thread)
{
    Process *process = thread->process;
    ProcStatus status;
    ProcessNews news = {.pid = process->pid,
                        .inner_pid = process->inner_pid,
                        .parent = process->parent,
                        .uid = procfs_read_status(thread->task, NULL, &status) ? status.uid : 0,
                        .started_at = (clock_read(CLOCK_REALTIME) - clock_read(CLOCK_BOOTTIME) +
                                       process->started_ns) /
                                      NS_PER_SECOND};
    labels_introduce(target, thread, &news);
    process->id = ++registry_of(target)->processes;
    target->generation++;
    g_array_append_val(target->batch->processes, news);
}

/* Each of its threads may end before it can be read. Its clock still tells that it runs. */
static void announce_by_dead_leader(Target *target, Process *process)
{
    Thread leader = {.process = process, .task = {process->pid, process->pid}};
    if (procfs_read_stat(leader.task, NULL, &leader.stat) && leader.stat.state == 'Z' &&
        process_is_alive(process))
        announce_process(target, &leader);
}

static void announce(Target *target, Thread *thread)
{
    Process *process = thread->process;
    if (!process->id)
        announce_process(target, thread);
    const char *name = languages_name_thread(thread);
    ThreadNews news = {.process = process->id,
                       .tid = thread->task.tid,
                       .started_ns = thread->stat.started_ns - target->boot_origin_ns};
    if (!thread->id) {
        thread->id = ++registry_of(target)->threads;
        target->announced++;
    } else if (strncmp(told_of(thread)->name, name, THREAD_NAME_MAX - 1) == 0) {
        return;
    }
    news.id = thread->id;
    g_strlcpy(news.name, name, sizeof news.name);
    g_strlcpy(told_of(thread)->name, name, sizeof told_of(thread)->name);
    g_array_append_val(target->batch->threads, news);
}

static void report_usage(Target *target, Thread *thread)
{
    Usage now = usage_of(thread);
    const Usage *before = &told_of(thread)->usage;
    /* They can go back: exec from another thread puts its counters under the leader's id. */
    Usage gained = {thread->id,
                    MAX(now.cpu_ns - before->cpu_ns, 0),
                    MAX(now.queued_ns - before->queued_ns, 0),
                    MAX(now.user_ns - before->user_ns, 0),
                    MAX(now.system_ns - before->system_ns, 0),
                    MAX(now.faults - before->faults, 0)};
    bool is_sampled =
        !target->after_gap && (before->thread || !target_predates(target, thread->stat.started_ns));
    told_of(thread)->usage = now;
    if (is_sampled &&
        (gained.cpu_ns || gained.queued_ns || gained.user_ns || gained.system_ns || gained.faults))
        g_array_append_val(target->batch->usages, gained);
}

uint32_t news_add_stand_in(Target *target, const Process *process, const char *name, int tid,
                           uint32_t tasks)
{
    ThreadNews news = {.id = ++registry_of(target)->threads,
                       .process = process->id,
                       .tid = tid,
                       .tasks = tasks,
                       .started_ns = (tasks ? process->started_ns : clock_read(CLOCK_BOOTTIME)) -
                                     target->boot_origin_ns};
    g_strlcpy(news.name, name, sizeof news.name);
    g_array_append_val(target->batch->threads, news);
    return news.id;
}

void news_announce(Target *target, Process *process)
{
    for (guint i = 0; i < process->touched->len; i++) {
        Thread *thread = process->touched->pdata[i];
        languages_finish_stack(target, thread);
        if ((thread->snapshot || thread->id) && !thread->is_seat)
            announce(target, thread);
        if (!thread->snapshot)
            continue;
        calls_finish(thread);
        faults_finish(target, thread);
        scripts_read(thread);
        if (!sockets_describe(target->sockets, thread->snapshot) &&
            thread->snapshot->state != 'R') {
            thread->settled = false;
            thread_set_recent(thread, true);
        }
    }
    if (!process->id && process->lost_thread)
        announce_by_dead_leader(target, process);
    labels_update(target, process);
}

void news_hand_over(Target *target, Process *process)
{
    for (guint i = 0; i < process->touched->len; i++) {
        Thread *thread = process->touched->pdata[i];
        if (thread->id) {
            if (thread->hints->unknown_code && atomic_exchange(&thread->hints->unknown_code, false))
                process->wants_mappings = true;
            if (thread->snapshot)
                thread->snapshot->has_blocked = unseen_waits_check(target, thread);
            report_usage(target, thread);
            batch_observe(target->batch, &(Observation){.thread = thread->id,
                                                        .ran = thread->ran,
                                                        .snapshot = thread->snapshot,
                                                        .blocker = holders_find_blocker(thread)});
            thread->snapshot = NULL;
        }
        thread->touched = thread->ran = false;
    }
    g_ptr_array_set_size(process->touched, 0);
}
