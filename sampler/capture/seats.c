#include "sampler/capture/seats.h"

#include "profile/catalog.h"
#include "profile/key.h"
#include "sampler/capture/languages.h"
#include "sampler/capture/news.h"
#include "sampler/capture/wait_facts.h"
#include "sampler/runtimes/runtime.h"

#include <sys/syscall.h>

enum {
    MOST_READ = 192, /* in a pause */
    MOST_DUMPED = 20000
};

/* The seats of one group and weight. Tasks that are chosen at random differ from pause to pause, so
 * theirs are also of one stack: a seat whose stack changes would seem to have run. */
typedef struct {
    const char *group;
    uint32_t weight;
    uint32_t stack;

    GPtrArray *seats;
    guint next; /* those before it are taken in this pause */
    uint64_t next_at;
} Row;

DEFINE_KEY(row, Row, stack)

typedef struct {
    LanguageTask task;
    uint64_t taken_at;
} Sitter;

typedef struct {
    GHashTable *rows;
    GHashTable *by_identity; /* the seats of those that stand only for themselves */
} Seating;

static void row_free(Row *row)
{
    g_ptr_array_unref(row->seats);
    g_free(row);
}

static void sitter_clear(Sitter *sitter)
{
    g_clear_pointer(&sitter->task.callers, g_bytes_unref);
}

static void seating_clear(Seating *seating)
{
    g_clear_pointer(&seating->rows, g_hash_table_unref);
    g_clear_pointer(&seating->by_identity, g_hash_table_unref);
}

DEFINE_STATE(Sitter, sitter_of, Thread, for_life, sitter_clear)
DEFINE_STATE(Seating, seating_of, Process, until_exec, seating_clear)
DEFINE_STATE(int, seat_count_of, Target, for_life, NULL)

static Thread *find_free_seat(Target *target, Process *process, const LanguageTask *task)
{
    Row wanted = {task->group, task->weight,
                  .stack = task->weight > 1 && task->callers ? g_bytes_hash(task->callers) : 0};
    Row *row = key_intern(seating_of(process)->rows, &wanted, sizeof wanted);
    row->seats = row->seats ?: g_ptr_array_new();
    row->next = row->next_at == target->serial ? row->next : 0;
    row->next_at = target->serial;
    while (row->next < row->seats->len &&
           sitter_of(row->seats->pdata[row->next])->taken_at == target->serial)
        row->next++;
    if (row->next == row->seats->len) {
        Thread *seat = process_add_seat(process);
        seat->id = news_add_stand_in(target, process, task->group,
                                     FIRST_SEAT_TID + (*seat_count_of(target))++, task->weight);
        g_ptr_array_add(row->seats, seat);
    }
    return row->seats->pdata[row->next];
}

/* It is given the call that a thread would be in. */
static Snapshot *take_snapshot(const Target *target, const Thread *seat, const LanguageTask *task)
{
    Snapshot *snapshot =
        snapshot_new(seat->task, seat->process->mappings, seat->hints, task->is_queued ? 'R' : 'S');
    snapshot->is_task = true;
    snapshot->is_serving = task->callers && task->is_serving;
    snapshot->absence = task->callers ? STACK_COMPLETE : STACK_MOVED;
    snapshot->language.callers = task->callers ? g_bytes_ref(task->callers) : NULL;
    snapshot->language.end = task->end;
    if (task->is_queued)
        return snapshot;
    if (task->fd < 0 || !task->callers) {
        snapshot->call.syscall = syscall_find(SYS_futex, false);
        snapshot->language_wait =
            (LanguageWait){KIND_FUTEX, CLASS_SYNC, .object = task->callers ? task->object : 0,
                           .is_timed = task->callers && task->may_tick};
        return snapshot;
    }
    snapshot->call.syscall = syscall_find(task->is_writing ? SYS_write : SYS_read, false);
    snapshot->call.arguments[0] = task->fd;
    wait_facts_read(snapshot, NULL, NULL);
    sockets_describe(target->sockets, snapshot);
    return snapshot;
}

static bool is_same_wait(const LanguageTask *a, const LanguageTask *b)
{
    return a->callers && b->callers && g_bytes_equal(a->callers, b->callers) &&
           a->is_queued == b->is_queued && a->object == b->object && a->fd == b->fd;
}

static void seat_task(Target *target, Thread *seat, const LanguageTask *task)
{
    Sitter *sitter = sitter_of(seat);
    bool is_same = seat->settled && !task->has_run && is_same_wait(&sitter->task, task);
    sitter_clear(sitter);
    sitter->task = *task;
    sitter->task.callers = task->callers ? g_bytes_ref(task->callers) : NULL;
    sitter->taken_at = target->serial;
    if (task->is_on_thread) {
        seat_vacate(target, seat);
        return;
    }
    seat->counters.queued_ns += task->is_queued ? target->weight_ns * task->weight : 0;
    if (is_same && !task->is_queued)
        return;
    seat->task = process_task(seat->process);
    thread_touch(seat, take_snapshot(target, seat, task));
    seat->settled = true;
    seat->ran = task->has_run;
    seat->ran_ns = task->has_run ? target->now_ns : seat->ran_ns;
}

void seats_update(Target *target, Process *process)
{
    /* Only a thread that runs can change a task. */
    if (!process->id || !process->mappings || !process->touched->len ||
        !languages_are_read(process))
        return;
    g_autoptr(GArray) tasks = g_array_new(false, false, sizeof(LanguageTask));
    if (!languages_read_tasks(target, process, target->options.is_dump ? MOST_DUMPED : MOST_READ,
                              tasks))
        return;
    Seating *seating = seating_of(process);
    if (!seating->rows)
        *seating =
            (Seating){g_hash_table_new_full(row_hash, row_equal, (GDestroyNotify)row_free, NULL),
                      g_hash_table_new(NULL, NULL)};
    g_autoptr(GPtrArray) seats = g_ptr_array_new();
    FOR_EACH_VALUE (const LanguageTask, task, tasks) {
        Thread *kept = task->weight == 1 ? g_hash_table_lookup(seating->by_identity,
                                                               GSIZE_TO_POINTER(task->identity))
                                         : NULL;
        if (kept)
            sitter_of(kept)->taken_at = target->serial;
        g_ptr_array_add(seats, kept);
    }
    g_hash_table_remove_all(seating->by_identity);
    for (guint i = 0; i < tasks->len; i++) {
        const LanguageTask *task = &g_array_index(tasks, LanguageTask, i);
        if (!seats->pdata[i] && task->is_on_thread)
            continue;
        Thread *seat = seats->pdata[i] ?: find_free_seat(target, process, task);
        seat_task(target, seat, task);
        if (task->weight == 1)
            g_hash_table_insert(seating->by_identity, GSIZE_TO_POINTER(task->identity), seat);
    }
    FOR_EACH (Thread, seat, process->seats) {
        if (seat->settled && sitter_of(seat)->taken_at != target->serial)
            seat_vacate(target, seat);
    }
}
