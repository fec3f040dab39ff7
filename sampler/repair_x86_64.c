#include "sampler/repair.h"

#include "sampler/descriptors.h"
#include "sampler/memory.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>

/* The kernel's own codes, which it turns into a restart on the way back to user space. The first
 * always restarts. The second becomes EINTR if a signal handler runs, as it would have anyway. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOINTR = 513,
    ERESTARTNOHAND = 514,
    ERESTART_LAST = 516
};

static uint64_t word_at(const uint8_t *words, size_t index, size_t word_size)
{
    uint64_t word = 0;
    memcpy(&word, words + index * word_size, word_size);
    return word;
}

static uint64_t vector_size(Task task, uint64_t address, uint64_t count, size_t word_size)
{
    enum {
        MAX_ENTRIES = 1024
    };
    uint8_t entries[sizeof(struct iovec) * MAX_ENTRIES];
    size_t length = memory_read(task, address, entries, MIN(count, MAX_ENTRIES) * 2 * word_size);
    uint64_t size = 0;
    for (size_t i = 0; i < length / (2 * word_size); i++)
        size += word_at(entries, 2 * i + 1, word_size);
    return size;
}

uint64_t call_transfer_size(Task task, const Call *call, bool is_32_bit)
{
    enum {
        MESSAGE_VECTOR = 2,
        MESSAGE_COUNT = 3
    };
    size_t word_size = is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
    const Syscall *syscall = call->syscall;
    if (syscall->flags & CALL_MESSAGE) {
        uint8_t header[sizeof(struct msghdr)] = {0};
        memory_read(task, call->arguments[1], header, (MESSAGE_COUNT + 1) * word_size);
        return vector_size(task, word_at(header, MESSAGE_VECTOR, word_size),
                           word_at(header, MESSAGE_COUNT, word_size), word_size);
    }
    uint64_t size = syscall->size_argument ? call->arguments[syscall->size_argument] : 0;
    return syscall->flags & CALL_VECTOR ? vector_size(task, call->arguments[1], size, word_size)
                                        : size;
}

bool call_moves_everything(const Call *call)
{
    const Syscall *syscall = call->syscall;
    uint64_t flags =
        syscall && syscall->flags_argument ? call->arguments[syscall->flags_argument] : 0;
    if (flags & MSG_DONTWAIT)
        return false;
    switch (call_role(call)) {
    case CALL_WRITE:
    case CALL_TRANSFER:
        return true;
    case CALL_READ:
        return syscall->flags & CALL_BATCH ? !(flags & MSG_WAITFORONE) : flags & MSG_WAITALL;
    default:
        return false;
    }
}

/* These sources have no position, so reading again loses nothing. The kernel looks for signals
 * between whole blocks of them. */
static bool is_cut_endless_read(Task task, const Call *call, int64_t result)
{
    enum {
        SMALLEST_BLOCK = 16
    };
    if (call_role(call) == CALL_RANDOM)
        return true;
    if (call_role(call) != CALL_READ || call->syscall->flags_argument || result % SMALLEST_BLOCK)
        return false;
    g_auto(Descriptor) descriptor = descriptor_read(task, (int)call->arguments[0]);
    return descriptor.type == DESCRIPTOR_ENDLESS;
}

int call_written_descriptor(const Call *call)
{
    return (int)call->arguments[call_role(call) == CALL_TRANSFER ? 2 : 0];
}

/* The kernel looks for signals between the pieces that it copies. */
static bool call_copies_file(const Call *call)
{
    return call_is(call, "sendfile") || call_is(call, "copy_file_range");
}

/* A copy is also short where its source ends. Both calls take the address of a position, or NULL,
 * just after the source. */
static bool source_has_more(Task task, const StopEffect *stop)
{
    const uint64_t *arguments = stop->call.arguments + call_is(&stop->call, "sendfile");
    g_auto(Descriptor) source = descriptor_read(task, (int)arguments[0]);
    if (source.type != DESCRIPTOR_FILE)
        return source.type == DESCRIPTOR_ENDLESS;
    uint64_t position = 0;
    char info[128];
    bool is_narrow = stop->is_32_bit && stop->call.syscall->number_64 == SYS_sendfile;
    if (arguments[1])
        memory_read(task, arguments[1], &position, is_narrow ? sizeof(uint32_t) : sizeof position);
    else if (descriptor_read_info(task, source.fd, info, sizeof info))
        position = procfs_field(info, "pos:", 10, 0);
    return position < source.size;
}

/* Descriptors are read during the stop, since the next thing it does may be to close them. */
static bool is_cut_transfer(Task task, const StopEffect *stop)
{
    const Call *call = &stop->call;
    /* splice moves only what a pipe has, so less than it was asked to is its normal result. No call
     * moves more than INT_MAX bytes, so a program that asks for more, as cp does, loops. */
    if (call_copies_file(call) ? stop->size > INT_MAX
                               : call_role(call) == CALL_TRANSFER || !call_moves_everything(call))
        return false;
    g_auto(Descriptor) target = descriptor_read(task, call_written_descriptor(call));
    descriptor_read_mode(task, &target);
    /* A copy to a pipe moves only what fits. */
    return target.blocking &&
           (call_copies_file(call) ? target.type != DESCRIPTOR_PIPE && source_has_more(task, stop)
                                   : descriptor_is_stream(&target));
}

enum {
    RING_SUBMITTED = 1,
    RING_AWAITED = 2,
    RING_FLAGS = 3,
    RING_FLAG_WAIT = 1 /* IORING_ENTER_GETEVENTS */
};

enum {
    EVENTS_AWAITED = 1 /* of io_getevents */
};

bool call_can_end_early(const Call *call)
{
    if (call_role(call) != CALL_RING)
        return false;
    if (!call_is(call, "io_uring_enter"))
        return (uint32_t)call->arguments[EVENTS_AWAITED] > 1;
    uint32_t awaited = call->arguments[RING_AWAITED];
    return call->arguments[RING_FLAGS] & RING_FLAG_WAIT &&
           (awaited > 1 || (awaited && (uint32_t)call->arguments[RING_SUBMITTED]));
}

/* Also where the kernel does not tell. */
static bool lacks_completions(Task task, const Call *call, int64_t result)
{
    if (!call_is(call, "io_uring_enter"))
        return result > 0 && result < (uint32_t)call->arguments[EVENTS_AWAITED];
    char info[512];
    descriptor_read_info(task, (int)call->arguments[0], info, sizeof info);
    uint32_t ready = procfs_field(info, "CqTail:", 10, 0) - procfs_field(info, "CqHead:", 10, 0);
    return ready < (uint32_t)call->arguments[RING_AWAITED];
}

static void set_result(Task task, long result)
{
    ptrace(PTRACE_POKEUSER, task.tid, offsetof(struct user_regs_struct, rax), result);
}

static Effect repair_transfer(Task task, StopEffect *stop, int64_t result)
{
    const Call *call = &stop->call;
    CallRole role = call_role(call);
    if (role != CALL_READ && role != CALL_RANDOM && !call_moves_everything(call))
        return EFFECT_NONE;
    stop->size = call_transfer_size(task, call, stop->is_32_bit);
    if (result <= 0 || (uint64_t)result >= stop->size)
        return EFFECT_NONE;
    stop->moved = result;
    if (is_cut_endless_read(task, call, result)) {
        set_result(task, -ERESTARTNOINTR);
        return EFFECT_REISSUED;
    }
    return is_cut_transfer(task, stop) ? EFFECT_SHORT : EFFECT_NONE;
}

static bool is_repeatable(const Call *call)
{
    bool is_tcdrain = call_is(call, "ioctl") && call->arguments[1] == TCSBRK && call->arguments[2];
    return call->syscall->flags & CALL_REPEATABLE || is_tcdrain;
}

/* orig_rax keeps a call's number until the thread is back in user space. Before then the kernel may
 * have wound it back to issue the call again, or sent it to a signal handler, and a second stop can
 * find it so. rax is then no result, and to ask for a restart would move it into the wrong code. */
static bool is_just_after_call(Task task, const struct user_regs_struct *registers, bool is_32_bit)
{
    static const uint8_t syscall_64[] = {0x0f, 0x05}, syscall_32[] = {0xcd, 0x80};
    const uint8_t *instruction = is_32_bit ? syscall_32 : syscall_64;
    uint8_t before[2], at[2];
    if (memory_read(task, registers->rip - sizeof before, before, sizeof before) != sizeof before ||
        memcmp(before, instruction, sizeof before) != 0)
        return false;
    return registers->rax != registers->orig_rax ||
           (memory_read(task, registers->rip, at, sizeof at) == sizeof at &&
            memcmp(at, instruction, sizeof at) != 0);
}

StopEffect repair_stop(Task task, const struct user_regs_struct *registers, bool is_job_control)
{
    StopEffect stop = {.is_32_bit = registers->cs == CODE_SEGMENT_32};
    ProcSyscall raw = {.number = (int32_t)registers->orig_rax, .pc = registers->rip};
    if (raw.number < 0)
        return stop;
    int64_t result = stop.is_32_bit ? (int32_t)registers->rax : (int64_t)registers->rax;
    stop.completed = result != -EINTR && (result > -ERESTARTSYS || result < -ERESTART_LAST);
    Registers all = registers_from_ptrace(registers);
    registers_get_arguments(&all, stop.is_32_bit, raw.arguments);
    stop.call = call_decode(task, &raw, stop.is_32_bit);
    if (stop.completed && !is_just_after_call(task, registers, stop.is_32_bit))
        return (StopEffect){.is_32_bit = stop.is_32_bit,
                            .began_program = call_role(&stop.call) == CALL_EXEC};
    /* A call that seccomp hands to a signal handler also has its own number for a result. */
    if (is_job_control || result == raw.number)
        return stop;
    if (result >= 0 && call_can_end_early(&stop.call)) {
        stop.effect = lacks_completions(task, &stop.call, result) ? EFFECT_WOKEN : EFFECT_NONE;
    } else if (result != -EINTR) {
        stop.effect = repair_transfer(task, &stop, result);
    } else if (is_repeatable(&stop.call)) {
        set_result(task, -ERESTARTNOHAND);
        stop.effect = EFFECT_RESTARTED;
    } else {
        stop.effect = EFFECT_FAILED;
    }
    return stop;
}
