#include "sampler/capture/stop/origin.h"

#include "sampler/linux/descriptors.h"
#include "sampler/linux/memory.h"

#include <signal.h>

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
           origin_may_be_signal(task);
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
    if (!has_frame && !origin_may_be_signal(task))
        return ORIGIN_STOP;
    Origin origin = has_descriptor_first(call) ? judge_descriptor(task, call) : ORIGIN_UNKNOWN;
    return origin == ORIGIN_STOP && has_frame ? ORIGIN_UNKNOWN : origin;
}
