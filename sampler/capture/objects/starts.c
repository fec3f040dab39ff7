#include "sampler/capture/objects/starts.h"

#include "profile/lists.h"
#include "sampler/linux/clock.h"

#include <stdlib.h>

/* What a younger process starts counts for its parent: that is who waits for both. */
#define GROWN_NS (50 * NS_PER_MS)

/* The log makes a context switch a little slower, so it is open only while it is of use. */
#define FIRST_SILENCE_NS NS_PER_SECOND
#define LATER_SILENCE_NS (30 * NS_PER_SECOND)

/* Children that end this close together are a series. */
#define SERIES_NS (200 * NS_PER_MS)

enum {
    ENTRIES_PER_PROCESS = 3,
    MAX_CHILDREN = 1 << 17
};

typedef struct {
    int64_t forked_ns;
    uint32_t owner; /* a thread's id; 0 for the launched command itself */
    bool is_counted;
    char command[THREAD_NAME_MAX];
} Child;

typedef struct {
    ProcessLog *log;
    unsigned opening; /* counts the logs */
    bool is_denied;
    int64_t close_ns;
    GHashTable *children; /* pid -> Child, of those that the log has seen start */
    uint32_t last_owner;

    int64_t series_end_ns;
    int last_pid;      /* 0 between series */
    int64_t uncounted; /* pids that were handed out, less the children that are counted */
} Census;

typedef struct {
    uint64_t reaped; /* its children's faults */
    bool has_begun;
    int64_t series_end_ns;
    unsigned tried_opening, logged_opening;
    uint32_t process, thread; /* its ids at the last pause, until the log shows its exec */
} Parent;

static void census_clear(Census *census)
{
    g_clear_pointer(&census->log, process_log_free);
    g_clear_pointer(&census->children, g_hash_table_unref);
}

DEFINE_STATE(Census, census_of, Target, for_life, census_clear)
DEFINE_STATE(Parent, parent_of, Process, for_life, NULL)

static void count(const Target *target, uint32_t owner, const char *command, int64_t number)
{
    if (!owner || number <= 0 || target->after_gap)
        return;
    FOR_EACH_VALUE (StartNews, news, target->batch->starts) {
        if (news->thread == owner && strcmp(news->command, command) == 0) {
            news->count += number;
            return;
        }
    }
    StartNews news = {.thread = owner, .count = number};
    g_strlcpy(news.command, command, sizeof news.command);
    g_array_append_val(target->batch->starts, news);
}

static void open_log(Census *census, ProcessLog *log, int64_t silence_ns)
{
    census->log = log;
    census->is_denied = !log;
    census->opening++;
    census->close_ns = clock_now() + silence_ns;
    census->children = log ? g_hash_table_new_full(NULL, NULL, NULL, g_free) : NULL;
}

void starts_begin_launch(Target *target, ProcessLog *log)
{
    Census *census = census_of(target);
    open_log(census, log, FIRST_SILENCE_NS);
    census->last_pid = log ? 0 : target->options.launched_pid;
    census->series_end_ns = log ? 0 : clock_now() + SERIES_NS;
}

static Child *find_child(const Census *census, int pid)
{
    return census->children ? g_hash_table_lookup(census->children, GINT_TO_POINTER(pid)) : NULL;
}

static bool is_logged(const Census *census, const Process *process)
{
    return census->log && (parent_of(process)->logged_opening == census->opening ||
                           find_child(census, process->pid));
}

static void note_fork(const Target *target, Census *census, const Logged *fork)
{
    const Child *parent = find_child(census, fork->parent_pid);
    const Process *process = target_find_process(target, fork->parent_pid);
    const Thread *thread = target_find_thread(target, fork->parent_tid);
    uint32_t sampled = thread && thread->id ? thread->id
                       : process            ? process_as_blocker(process).holder
                                            : 0;
    if (process && parent_of(process)->thread && parent_of(process)->process != process->id)
        sampled = parent_of(process)->thread;
    if (!parent && !process && fork->pid != target->options.launched_pid)
        return;
    bool is_young = parent && fork->time_ns - parent->forked_ns < GROWN_NS;
    Child child = {fork->time_ns, .owner = parent && parent->owner && (is_young || !sampled)
                                               ? parent->owner
                                               : sampled};
    g_strlcpy(child.command,
              thread   ? thread->stat.name
              : parent ? parent->command
                       : "",
              sizeof child.command);
    if (g_hash_table_size(census->children) >= MAX_CHILDREN)
        g_hash_table_remove_all(census->children);
    g_hash_table_insert(census->children, GINT_TO_POINTER(fork->pid),
                        g_memdup2(&child, sizeof child));
    if (child.owner) {
        census->last_owner = child.owner;
        census->close_ns = fork->time_ns + LATER_SILENCE_NS;
    }
}

static void count_fork(const Target *target, uint32_t owner, const char *command)
{
    g_autofree char *name = g_strconcat(command, *command ? " " : "", "(fork)", NULL);
    count(target, owner, name, 1);
}

static void note_entry(const Target *target, Census *census, const Logged *entry)
{
    Child *child = find_child(census, entry->pid);
    const Process *process = target_find_process(target, entry->pid);
    if (process && entry->kind == LOGGED_EXEC)
        parent_of(process)->thread = 0;
    if (entry->kind == LOGGED_FORK) {
        note_fork(target, census, entry);
    } else if (entry->kind == LOGGED_LOSS) {
        count(target, census->last_owner, "", entry->lost / (ENTRIES_PER_PROCESS - 1));
    } else if (child && entry->kind == LOGGED_EXEC) {
        count(target, child->owner, entry->command, !child->is_counted);
        child->is_counted = true;
        g_strlcpy(child->command, entry->command, sizeof child->command);
    } else if (child) {
        if (process)
            parent_of(process)->logged_opening = census->opening;
        if (!child->is_counted)
            count_fork(target, child->owner, child->command);
        g_hash_table_remove(census->children, GINT_TO_POINTER(entry->pid));
    }
}

static void read_log(const Target *target, Census *census)
{
    g_autoptr(GArray) entries = process_log_take(census->log);
    FOR_EACH_VALUE (const Logged, entry, entries)
        note_entry(target, census, entry);
    if (target->now_ns >= census->close_ns)
        census_clear(census);
}

static void start_logging(Target *target, Census *census, const Process *process)
{
    Parent *parent = parent_of(process);
    int64_t began_ns = clock_now();
    if (!census->log && !census->is_denied)
        open_log(census, process_log_new(false), LATER_SILENCE_NS);
    if (!census->log || parent->tried_opening == census->opening)
        return;
    g_autoptr(GArray) tids = g_array_new(false, false, sizeof(int));
    FOR_EACH (const Thread, thread, process->threads) {
        if (!thread->gone)
            g_array_append_val(tids, thread->task.tid);
    }
    parent->tried_opening = census->opening;
    if (process_log_add(census->log, tids))
        parent->logged_opening = census->opening;
    target->waited_ns += clock_now() - began_ns;
}

/* The thread that has reaped a child since the last pause, if any has. */
static const Thread *find_reaper(const Target *target, const Process *process)
{
    Parent *parent = parent_of(process);
    const Thread *reaper = NULL;
    bool is_known = parent->has_begun || process->pid == target->options.launched_pid;
    FOR_EACH (const Thread, thread, process->touched) {
        if (thread->id && thread->snapshot && thread->stat.children_faults > parent->reaped) {
            parent->reaped = thread->stat.children_faults;
            reaper = thread;
        }
        parent->has_begun |= thread->snapshot != NULL;
    }
    return is_known ? reaper : NULL;
}

/* In our PID namespace, of any process or thread. 0 if it is unknown. */
static int read_last_pid(void)
{
    g_autofree char *text = NULL;
    const char *last =
        g_file_get_contents("/proc/loadavg", &text, NULL, NULL) ? strrchr(text, ' ') : NULL;
    return last ? (int)strtol(last, NULL, 10) : 0;
}

static void count_by_pids(const Target *target, Census *census, const Thread *reaper)
{
    if (reaper)
        census->series_end_ns = target->now_ns + SERIES_NS;
    int last_pid = target->now_ns < census->series_end_ns ? read_last_pid() : 0;
    if (census->last_pid && last_pid >= census->last_pid)
        census->uncounted += last_pid - census->last_pid;
    census->last_pid = last_pid;
    /* Those that live are counted when they end. */
    int64_t alive = target->processes->len - 1;
    int64_t due = reaper ? MAX(census->uncounted - alive, 0) : 0;
    if (reaper)
        count(target, reaper->id, "", due);
    census->uncounted = last_pid ? census->uncounted - due : 0;
}

void starts_end_process(Target *target, const Process *process)
{
    Census *census = census_of(target);
    const Process *parent = target_find_process(target, process->parent);
    const Thread *thread = process->threads->len ? process->threads->pdata[0] : NULL;
    if (!parent || !thread || !process->id || is_logged(census, process) ||
        target_predates(target, process->started_ns))
        return;
    /* One that was last seen before its exec may have become anything. */
    if (thread->stat.flags & TASK_FORKED_WITHOUT_EXEC)
        return;
    for (const Process *above; clock_read(CLOCK_BOOTTIME) - parent->started_ns < GROWN_NS &&
                               (above = target_find_process(target, parent->parent));)
        parent = above;
    count(target, process_as_blocker(parent).holder, thread->stat.name, 1);
    census->uncounted--;
}

void starts_update(Target *target)
{
    Census *census = census_of(target);
    const Thread *unlogged = NULL;
    if (census->log)
        read_log(target, census);
    FOR_EACH (const Process, process, target->processes) {
        parent_of(process)->process = process->id;
        parent_of(process)->thread = process_as_blocker(process).holder;
        const Thread *reaper = find_reaper(target, process);
        if (!reaper || is_logged(census, process))
            continue;
        unlogged = unlogged ?: reaper;
        if (target->now_ns < parent_of(process)->series_end_ns)
            start_logging(target, census, process);
        parent_of(process)->series_end_ns = target->now_ns + SERIES_NS;
    }
    count_by_pids(target, census, unlogged);
}
