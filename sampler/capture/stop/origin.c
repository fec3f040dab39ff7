#include "sampler/capture/stop/origin.h"

#include "profile/lists.h"
#include "sampler/linux/descriptors.h"
#include "sampler/linux/memory.h"
#include "symbolize/exports.h"

#include <signal.h>

/* The pids whose handlers all run on their threads' own stacks. The tracing thread reads it. */
static GHashTable *plain_processes;
static GMutex mutex;

/* Go asks the kernel itself, and a static program shows no imports. */
static bool may_use_alternate_stack(const Mappings *mappings)
{
    bool has_libc = false;
    FOR_EACH_VALUE (const CodeRegion, region, mappings->code) {
        if (region->module && module_imports(region->module, "sigaltstack"))
            return true;
        has_libc |= region->module && exports_find(region->module, "sigaltstack");
    }
    return !has_libc || mappings->has_go || mappings->is_partial;
}

void origin_note_mappings(int pid, const Mappings *mappings)
{
    bool is_plain = mappings && !may_use_alternate_stack(mappings);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    plain_processes = plain_processes ?: g_hash_table_new(NULL, NULL);
    if (is_plain)
        g_hash_table_add(plain_processes, GINT_TO_POINTER(pid));
    else
        g_hash_table_remove(plain_processes, GINT_TO_POINTER(pid));
}

static bool is_plain(int pid)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&mutex);
    return plain_processes && g_hash_table_contains(plain_processes, GINT_TO_POINTER(pid));
}

/* A thread's own faults end no call. The first real-time signals are the C library's. */
bool origin_may_be_signal(Task task)
{
    static const int harmless[] = {SIGSEGV, SIGBUS,     SIGFPE,        SIGILL,
                                   SIGTRAP, __SIGRTMIN, __SIGRTMIN + 1};
    ProcSignals signals;
    if (TRAP_KNOWS_CALL || !procfs_read_signals(task, &signals))
        return !TRAP_KNOWS_CALL;
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++)
        signals.caught &= ~PROC_SIGNAL_BIT(harmless[i]);
    return signals.caught;
}

bool origin_may_be_hidden(Task task)
{
    return !TRAP_KNOWS_CALL && !is_plain(task.pid) && origin_may_be_signal(task);
}

/* What a handler leaves behind is seldom an open descriptor of the right kind. Nothing would show
 * that an address or an id is stray. */
static bool has_descriptor_first(const Call *call)
{
    CallRole role = call_role(call);
    return (role >= CALL_READ && role <= CALL_CONNECT) || role == CALL_EPOLL ||
           call_is(call, "io_uring_enter");
}

bool origin_would_be_unknown(Task task, const Call *call)
{
    return call->syscall && call->syscall->flags & CALL_REPEATABLE && !has_descriptor_first(call) &&
           origin_may_be_hidden(task);
}

static Origin judge_descriptor(Task task, const Call *call)
{
    if (call->arguments[0] > INT_MAX)
        return ORIGIN_SIGNAL;
    g_auto(Descriptor) descriptor = descriptor_read(task, (int)call->arguments[0]);
    if (call_role(call) == CALL_RING) /* which may name its ring by an index */
        return g_strcmp0(descriptor.path, "anon_inode:[io_uring]") ? ORIGIN_UNKNOWN : ORIGIN_STOP;
    if (call_role(call) == CALL_EPOLL)
        return g_strcmp0(descriptor.path, "anon_inode:[eventpoll]") ? ORIGIN_SIGNAL : ORIGIN_STOP;
    return descriptor.type == DESCRIPTOR_CLOSED ? ORIGIN_SIGNAL : ORIGIN_STOP;
}

Origin origin_find(Task task, const Trap *trap, const Call *call)
{
    MemoryReader memory = memory_reader(&task);
    if (TRAP_KNOWS_CALL || trap->result == -ERESTART_RESTARTBLOCK)
        return ORIGIN_STOP;
    if (!trap_follows_call(trap, memory))
        return ORIGIN_UNKNOWN;
    /* A handler on an alternate stack leaves no frame here, and one may have removed itself. */
    bool has_frame = trap_has_signal_frame(trap, memory);
    if (!has_frame && !origin_may_be_hidden(task))
        return ORIGIN_STOP;
    Origin origin = has_descriptor_first(call) ? judge_descriptor(task, call) : ORIGIN_UNKNOWN;
    return origin == ORIGIN_STOP && has_frame ? ORIGIN_UNKNOWN : origin;
}
