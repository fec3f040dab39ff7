#include "sampler/arch/call.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>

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

int call_awaited_pid(const Call *call)
{
    if (call_is(call, "waitid"))
        return call->arguments[0] == P_PID ? (int)call->arguments[1] : 0;
    return call_role(call) == CALL_WAIT ? (int)call->arguments[0] : 0;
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

static bool is_readable(MemoryReader memory, uint64_t address)
{
    return memory.read(memory.data, address, &(char){0}, 1);
}

/* A 32-bit program may use either width. */
static bool is_time(MemoryReader memory, uint64_t address, bool is_32_bit)
{
    struct timespec time;
    if (is_32_bit)
        return is_readable(memory, address);
    return memory.read(memory.data, address, &time, sizeof time) == sizeof time &&
           time.tv_sec >= 0 && time.tv_nsec >= 0 && time.tv_nsec < G_USEC_PER_SEC * 1000L;
}

/* A poll's count can equal a futex operation, and registers that a call does not use hold anything.
 * A word can change without a wake-up, but then flags in the operation usually tell. */
static bool is_timed_futex_wait(const uint64_t *arguments, bool is_32_bit, MemoryReader memory)
{
    uint64_t operation = arguments[1] & ~(uint64_t)(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME);
    uint32_t word;
    return (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
           is_time(memory, arguments[3], is_32_bit) &&
           memory.read(memory.data, arguments[0], &word, sizeof word) == sizeof word &&
           (word == (uint32_t)arguments[2] || arguments[1] != operation);
}

bool syscall_can_be_resumed(const Syscall *syscall)
{
    const Call call = {.syscall = syscall};
    return syscall->role == CALL_SLEEP || call_is(&call, "poll") || call_is(&call, "futex");
}

const char *call_infer_resumed(const Call *call, bool is_32_bit, MemoryReader memory)
{
    const uint64_t *arguments = call->arguments;
    if (!is_readable(memory, arguments[0]))
        return is_time(memory, arguments[2], is_32_bit) ? "clock_nanosleep"
               : arguments[0]                           ? "restart_syscall"
                                                        : "poll";
    if (is_timed_futex_wait(arguments, is_32_bit, memory))
        return "futex";
    return !arguments[1] || is_readable(memory, arguments[1]) ? "nanosleep" : "poll";
}

void call_rewrite_futex(Call *call, MemoryReader memory)
{
    uint64_t *arguments = call->arguments;
    FutexWaiter word = {arguments[1], arguments[0], (uint32_t)arguments[3], 0};
    uint64_t timeout = arguments[4], operation = FUTEX_WAIT_BITSET;
    if (call_is(call, "futex_waitv")) {
        timeout = arguments[3];
        if (arguments[1] != 1 ||
            memory.read(memory.data, arguments[0], &word, sizeof word) != sizeof word) {
            word = (FutexWaiter){arguments[1], arguments[0], 0, 0};
            operation = FUTEX_WAIT_SEVERAL;
        }
    } else if (!call_is(call, "futex_wait")) {
        return;
    }
    uint64_t rewritten[CALL_ARGUMENTS] = {
        word.address, operation | (word.flags & FUTEX_PRIVATE_FLAG), word.value, timeout};
    memcpy(arguments, rewritten, sizeof rewritten);
}
