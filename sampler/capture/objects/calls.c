#include "sampler/capture/objects/calls.h"

#include "sampler/linux/memory.h"
#include "sampler/linux/objects/paths.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

/* For this many stops after one that needed it, a read is expected again. */
enum {
    EXPECTED_STOPS = 16
};

typedef struct {
    ProcFile folder;
    char link[32]; /* the last that was read */
    unsigned expects_link;
    unsigned expects_path;
    char *working_folder; /* as it was last read */
    bool wanders;         /* it has been seen to change that, so a stop has to read it */
    bool is_assumed;      /* in this pause, and yet to be checked */
} Reads;

static void reads_clear(Reads *reads)
{
    proc_file_close(&reads->folder);
    g_free(reads->working_folder);
}

DEFINE_STATE(Reads, reads_of, Thread, while_recent, reads_clear)

static char *read_link(const Thread *thread, int fd)
{
    Reads *reads = reads_of(thread);
    if (fd < 0 && fd != AT_FDCWD)
        return NULL;
    if (fd == AT_FDCWD)
        g_strlcpy(reads->link, "cwd", sizeof reads->link);
    else
        g_snprintf(reads->link, sizeof reads->link, "fd/%d", fd);
    if (thread->snapshot->state == 'R')
        reads->expects_link = EXPECTED_STOPS;
    /* Most threads never run again, and need not keep the folder open. */
    return thread->wakes ? procfs_read_link_again(thread->task, &reads->folder, reads->link)
                         : procfs_read_link(thread->task, reads->link);
}

static void set_descriptor(Snapshot *snapshot, Descriptor descriptor)
{
    snapshot->descriptors = g_array_append_val(descriptors_new(), descriptor);
    snapshot->descriptor_count = 1;
}

static void read_descriptor(const Thread *thread, int fd)
{
    if (fd >= 0)
        set_descriptor(thread->snapshot, descriptor_from_link(fd, read_link(thread, fd)));
}

/* Most paths are on the stack, which has been copied already. */
static char *read_string(const Thread *thread, uint64_t address)
{
    const Snapshot *snapshot = thread->snapshot;
    const StackCopy *copy = &snapshot->copies[0];
    size_t at = address - copy->start;
    if (!snapshot->torn && at < copy->size &&
        memchr(copy->bytes + at, '\0', MIN(copy->size - at, PATH_MAX)))
        return g_strdup((const char *)copy->bytes + at);
    if (snapshot->state == 'R')
        reads_of(thread)->expects_path = EXPECTED_STOPS;
    return path_read(snapshot->task, address);
}

/* Takes `folder`. */
static void note_working_folder(Reads *reads, char *folder)
{
    reads->wanders |= reads->working_folder && g_strcmp0(folder, reads->working_folder) != 0;
    g_free(reads->working_folder);
    reads->working_folder = folder;
}

static char *read_base(const Thread *thread, int fd)
{
    Reads *reads = reads_of(thread);
    reads->is_assumed = fd == AT_FDCWD && thread->snapshot->state == 'R' && reads->working_folder &&
                        !reads->wanders;
    if (fd != AT_FDCWD)
        return read_link(thread, fd);
    if (!reads->is_assumed)
        note_working_folder(reads, read_link(thread, fd));
    return g_strdup(reads->working_folder);
}

void calls_read_path(Thread *thread, const Call *call)
{
    Snapshot *snapshot = thread->snapshot;
    bool has_folder = call_role(call) == CALL_PATH_AT || call_is(call, "execveat");
    uint64_t address = call->arguments[has_folder];
    snapshot->path = address ? read_string(thread, address) : g_strdup(has_folder ? "" : NULL);
    if (snapshot->path && snapshot->path[0] != '/' && (has_folder || snapshot->path[0]))
        snapshot->path_base = read_base(thread, has_folder ? (int)call->arguments[0] : AT_FDCWD);
}

static void read_object(Thread *thread, const Call *call)
{
    enum {
        MAP_FLAGS = 3,
        MAP_DESCRIPTOR = 4
    };
    switch (call_role(call)) {
    case CALL_READ:
    case CALL_WRITE:
    case CALL_TRANSFER:
    case CALL_FILE:
    case CALL_ACCEPT:
    case CALL_CONNECT:
    case CALL_FLOCK:
    case CALL_FCNTL:
        read_descriptor(thread, (int)call->arguments[0]);
        break;
    case CALL_PATH:
    case CALL_PATH_AT:
    case CALL_EXEC:
        calls_read_path(thread, call);
        break;
    case CALL_MEMORY:
        if (call_is(call, "mmap") && !(call->arguments[MAP_FLAGS] & MAP_ANONYMOUS))
            read_descriptor(thread, (int)call->arguments[MAP_DESCRIPTOR]);
        break;
    default:
        break;
    }
}

static bool opens_file(const Call *call)
{
    return call->syscall->name &&
           (g_str_has_prefix(call->syscall->name, "open") || call_is(call, "creat"));
}

/* A result that equals the call's number, as a write of one byte has, is too doubtful for a repair.
 * It is still that call. */
static Call find_call(Thread *thread, const Stop *stop)
{
    const Trap *trap = &stop->trap;
    MemoryReader memory = memory_reader(&thread->task);
    return !stop->effect.call.syscall && trap->result == trap->call.number &&
                   trap_follows_call(trap, memory)
               ? call_decode(&trap->call, trap->is_32_bit, memory)
               : stop->effect.call;
}

void calls_read_held(Thread *thread, const Stop *stop)
{
    const Call held = find_call(thread, stop), *call = &held;
    calls_forget(thread->snapshot);
    thread->snapshot->running_call = call->syscall;
    if (!call->syscall)
        return;
    reads_of(thread)->wanders |= call_is(call, "chdir") || call_is(call, "fchdir");
    if (opens_file(call) && stop->effect.completed && stop->trap.result >= 0)
        read_descriptor(thread, (int)stop->trap.result);
    else if (!call_is(call, "chdir")) /* whose path started from the folder that it has left */
        read_object(thread, call);
    else if (stop->trap.result == 0)
        thread->snapshot->path = read_link(thread, AT_FDCWD);
}

void calls_read_blocked(Thread *thread, const Call *call)
{
    thread->snapshot->running_call = call->syscall;
    read_object(thread, call);
}

void calls_forget(Snapshot *snapshot)
{
    g_clear_pointer(&snapshot->descriptors, g_array_unref);
    snapshot->descriptor_count = 0;
    g_clear_pointer(&snapshot->path, g_free);
    g_clear_pointer(&snapshot->path_base, g_free);
}

bool calls_expect_path(const Thread *thread)
{
    return reads_of(thread)->expects_path;
}

void calls_rehearse(Thread *thread)
{
    Reads *reads = reads_of(thread);
    if (reads->expects_link)
        g_free(procfs_read_link_again(thread->task, &reads->folder, reads->link));
}

void calls_finish(Thread *thread)
{
    Snapshot *snapshot = thread->snapshot;
    if (snapshot->state == 'R') {
        reads_of(thread)->expects_path -= reads_of(thread)->expects_path > 0;
        reads_of(thread)->expects_link -= reads_of(thread)->expects_link > 0;
    }
    if (snapshot->path_base && reads_of(thread)->is_assumed) {
        note_working_folder(reads_of(thread),
                            procfs_read_link_again(thread->task, &reads_of(thread)->folder, "cwd"));
        if (reads_of(thread)->wanders)
            calls_forget(snapshot);
    }
    g_autofree char *base = g_steal_pointer(&snapshot->path_base);
    g_autofree char *passed = g_steal_pointer(&snapshot->path);
    snapshot->path =
        passed ? path_resolve(thread->task, thread->process->inner_pid, base, passed) : NULL;
}
