#include "sampler/arch/call.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/uio.h>

bool call_was_interrupted(int64_t result)
{
    return result == -EINTR || (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK);
}

uint64_t call_message_flags(const Call *call)
{
    const Syscall *syscall = call->syscall;
    return syscall && syscall->flags_argument ? call->arguments[syscall->flags_argument] : 0;
}

bool call_moves_everything(const Call *call)
{
    uint64_t flags = call_message_flags(call);
    if (flags & MSG_DONTWAIT || (call_is(call, "pwritev2") && call->arguments[5] & RWF_NOWAIT))
        return false;
    switch (call_role(call)) {
    case CALL_WRITE:
    case CALL_TRANSFER:
        return true;
    case CALL_READ:
        return call->syscall->flags & CALL_BATCH ? !(flags & MSG_WAITFORONE) : flags & MSG_WAITALL;
    default:
        return false;
    }
}

bool call_copies_file(const Call *call)
{
    return call_is(call, "sendfile") || call_is(call, "copy_file_range");
}

int call_written_descriptor(const Call *call)
{
    return (int)call->arguments[call_role(call) == CALL_TRANSFER ? 2 : 0];
}

bool call_can_end_early(const Call *call)
{
    enum {
        RING_FLAG_WAIT = 1 /* IORING_ENTER_GETEVENTS */
    };
    if (call_role(call) != CALL_RING)
        return false;
    if (!call_is(call, "io_uring_enter"))
        return (uint32_t)call->arguments[EVENTS_AWAITED] > 1;
    uint32_t awaited = call->arguments[RING_AWAITED];
    return call->arguments[RING_FLAGS] & RING_FLAG_WAIT &&
           (awaited > 1 || (awaited && (uint32_t)call->arguments[RING_SUBMITTED]));
}
