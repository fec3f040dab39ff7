#include "sampler/capture/holders/databases.h"

#include "sampler/linux/clock.h"

#include <fcntl.h>
#include <string.h>

/* The bytes that SQLite's file format sets aside for locks: in a database, and in the index of its
 * write-ahead log. */
enum {
    PENDING_BYTE = 0x40000000,
    FIRST_SHARED_BYTE = PENDING_BYTE + 2,
    SHARED_BYTES = 510,
    FIRST_LOG_BYTE = 120, /* the writer's, the checkpointer's and the recoverer's */
    LOG_BYTES = 3
};
#define LOG_INDEX_SUFFIX "-shm"

typedef struct {
    char *path;       /* of the database that was last found locked */
    bool has_several; /* it has been another at times */
    bool is_locked;
    int holder_pid;
    int64_t expires_ns;
} Contention;

static void contention_clear(Contention *contention)
{
    g_free(contention->path);
}

DEFINE_STATE(Contention, contention_of, Process, until_exec, contention_clear)

static bool was_called_by_library(const Snapshot *snapshot)
{
    enum {
        REACH = 512 /* libc's frames for a sleep are smaller */
    };
    const StackCopy *copy = &snapshot->copies[0];
    uint64_t word;
    for (uint64_t at = snapshot->registers.values[REGISTER_SP], end = at + REACH;
         copy->size && at < end && snapshot_read_word(snapshot, at, &word);
         at += snapshot_word_size(snapshot)) {
        const CodeRegion *region = mappings_find_code(snapshot->mappings, address_strip(word));
        if (region && region->path && strstr(region->path, SQLITE_LIBRARY))
            return true;
    }
    return false;
}

bool databases_may_be_awaited(const Snapshot *snapshot)
{
    return call_role(&snapshot->call) == CALL_SLEEP && snapshot->mappings &&
           (snapshot->hints->polls_for_lock ||
            (snapshot->mappings->has_sqlite && was_called_by_library(snapshot)));
}

/* Gives the pid of a writer, 0 if that is in another namespace, or -1 if there is none. A process
 * that is about to write waits for the readers. */
static int find_holder(Task task, const Descriptor *file)
{
    if (g_str_has_suffix(file->path, LOG_INDEX_SUFFIX))
        return descriptor_find_locker(task, file, F_RDLCK, FIRST_LOG_BYTE, LOG_BYTES);
    int writer = descriptor_find_locker(task, file, F_RDLCK, PENDING_BYTE, 2 + SHARED_BYTES);
    int reader = writer == task.pid &&
                         descriptor_find_locker(task, file, F_RDLCK, PENDING_BYTE, 1) == task.pid
                     ? descriptor_find_locker(task, file, F_WRLCK, FIRST_SHARED_BYTE, SHARED_BYTES)
                     : -1;
    return reader >= 0 ? reader : writer;
}

/* Another process's lock is a likelier cause than one of its own, which may be this thread's. */
static void search(Process *process, Contention *contention)
{
    Task task = process_task(process);
    descriptor_table_update(&process->descriptors, task);
    const GArray *table = process->descriptors.descriptors;
    const Descriptor *best = NULL;
    bool is_tied = false;
    for (guint i = 0; i < table->len; i++) {
        const Descriptor *file = &g_array_index(table, Descriptor, i);
        if (file->type != DESCRIPTOR_FILE || !file->reading || !file->writing ||
            (best && strcmp(file->path, best->path) == 0))
            continue;
        int pid = find_holder(task, file);
        bool is_best_foreign = best && contention->holder_pid != task.pid;
        if (pid < 0 || (pid == task.pid && is_best_foreign))
            continue;
        is_tied = best && (is_best_foreign || pid == task.pid);
        best = file;
        contention->holder_pid = pid;
    }
    contention->is_locked = best && !is_tied;
    contention->has_several |= is_tied;
    if (!contention->is_locked)
        return;
    bool is_index = g_str_has_suffix(best->path, LOG_INDEX_SUFFIX);
    char *path =
        g_strndup(best->path, strlen(best->path) - (is_index ? strlen(LOG_INDEX_SUFFIX) : 0));
    contention->has_several |= contention->path && strcmp(path, contention->path) != 0;
    g_free(contention->path);
    contention->path = path;
}

Blocker databases_resolve(Target *target, const Wait *wait)
{
    Process *process = wait->thread->process;
    Contention *contention = contention_of(process);
    if (target->now_ns >= contention->expires_ns) {
        int64_t began_ns = clock_now();
        search(process, contention);
        contention->expires_ns = clock_ration(began_ns);
    }
    /* A waiter sleeps on for up to 100 ms after the lock has been released. */
    Snapshot *snapshot = wait->thread->snapshot;
    if (snapshot && (contention->is_locked || !contention->has_several))
        snapshot->path = g_strdup(contention->path);
    if (!contention->is_locked)
        return (Blocker){.link = contention->path && !contention->has_several ? LINK_CHANGING
                                                                              : LINK_UNKNOWN};
    const Process *holder = target_find_process(target, contention->holder_pid);
    if (holder == process || !contention->holder_pid)
        return (Blocker){.link = LINK_UNKNOWN};
    return holder ? process_as_blocker(holder)
                  : (Blocker){.link = LINK_OUTSIDE, .outside_pid = contention->holder_pid};
}
