#include "sampler/capture/stop/repair.h"

#include "sampler/capture/stop/origin.h"
#include "sampler/linux/guard.h"
#include "sampler/linux/memory.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/uio.h>

typedef struct {
    Task task;
    const Trap *trap;
    StopEffect stop;
    uint64_t wanted; /* these three are for the remainder */
    GArray *segments;
    Protocol protocol;
} Repair;

static uint64_t word_at(const uint8_t *words, size_t index, size_t word_size)
{
    uint64_t word = 0;
    memcpy(&word, words + index * word_size, word_size);
    return word;
}

/* Ends with an empty one at the array's own address. */
static GArray *read_segments(Task task, const Call *call, bool is_32_bit, bool *takes_control)
{
    enum {
        MESSAGE_VECTOR = 2,
        MESSAGE_COUNT,
        MESSAGE_CONTROL
    };
    size_t word = is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
    uint64_t address = call->arguments[1], count = call->arguments[2];
    uint8_t bytes[sizeof(struct iovec) * IOV_MAX];
    if (call->syscall->flags & CALL_MESSAGE) {
        memset(bytes, 0, sizeof(struct msghdr));
        memory_read(task, address, bytes, (MESSAGE_CONTROL + 1) * word);
        address = word_at(bytes, MESSAGE_VECTOR, word);
        count = word_at(bytes, MESSAGE_COUNT, word);
        *takes_control = call_role(call) == CALL_READ && word_at(bytes, MESSAGE_CONTROL, word);
    }
    count = memory_read(task, address, bytes, MIN(count, IOV_MAX) * 2 * word) / (2 * word);
    GArray *segments = g_array_sized_new(false, false, sizeof(MemoryRange), count + 1);
    for (size_t i = 0; i < count; i++) {
        MemoryRange segment = {word_at(bytes, 2 * i, word), word_at(bytes, 2 * i + 1, word)};
        g_array_append_val(segments, segment);
    }
    return g_array_append_vals(segments, &(MemoryRange){address, 0}, 1);
}

static uint64_t total_size(const GArray *segments)
{
    uint64_t size = 0;
    for (guint i = 0; i < segments->len; i++)
        size += g_array_index(segments, MemoryRange, i).size;
    return size;
}

static bool has_segments(const Call *call)
{
    return call->syscall->flags & (CALL_VECTOR | CALL_MESSAGE);
}

uint64_t call_transfer_size(Task task, const Call *call, bool is_32_bit)
{
    if (!has_segments(call))
        return call->arguments[call->syscall->size_argument];
    g_autoptr(GArray) segments = read_segments(task, call, is_32_bit, &(bool){false});
    return total_size(segments);
}

/* A copy is also short where its source ends. Both calls take the address of a position, or NULL,
 * just after the source. */
static bool source_has_more(const Repair *repair)
{
    const Call *call = &repair->stop.call;
    const uint64_t *arguments = call->arguments + call_is(call, "sendfile");
    g_auto(Descriptor) source = descriptor_read(repair->task, (int)arguments[0]);
    if (source.type != DESCRIPTOR_FILE)
        return source.type == DESCRIPTOR_ENDLESS;
    uint64_t position = 0;
    char info[128];
    bool is_narrow = repair->trap->is_32_bit && call->syscall->flags & CALL_NARROW;
    if (arguments[1])
        memory_read(repair->task, arguments[1], &position,
                    is_narrow ? sizeof(uint32_t) : sizeof position);
    else if (descriptor_read_info(repair->task, source.fd, info, sizeof info))
        position = procfs_field(info, "pos:", 10, 0);
    return position < source.size;
}

/* Whether the call would have gone on, on this descriptor. Only a fatal signal ends a write to a
 * file, and splice or a copy to a pipe moves just what fits. No call moves more than INT_MAX bytes,
 * so a program that asks for more, as cp does, loops. */
static bool would_have_gone_on(const Repair *repair, const Descriptor *descriptor)
{
    const Call *call = &repair->stop.call;
    if (call_copies_file(call))
        return repair->stop.size <= INT_MAX && descriptor->type != DESCRIPTOR_PIPE &&
               source_has_more(repair);
    return call_role(call) != CALL_TRANSFER &&
           (descriptor_is_stream(descriptor) || descriptor->type == DESCRIPTOR_ENDLESS);
}

/* An endless source has no position, so reading again loses nothing. The kernel looks for signals
 * between whole blocks of it. A terminal that times its input is not asked again: that would wait
 * for a first byte without end. */
static Effect repair_plain_read(Repair *repair, const Descriptor *descriptor)
{
    enum {
        SMALLEST_BLOCK = 16
    };
    uint64_t moved = repair->trap->result;
    bool is_timed;
    if (descriptor->type == DESCRIPTOR_ENDLESS)
        return moved % SMALLEST_BLOCK ? EFFECT_NONE : EFFECT_REISSUED;
    unsigned least = descriptor_least_read(repair->task, descriptor, &is_timed);
    repair->wanted = MIN(repair->wanted, least);
    return moved >= repair->wanted ? EFFECT_NONE : is_timed ? EFFECT_SHORT : EFFECT_FINISHED;
}

/* A datagram is as long as it is. A batch on a stream may end in half a message. The rest of a
 * message would drop the descriptors sent with it, and a zero-copy send be counted twice. */
static Effect repair_socket_call(Repair *repair, const Descriptor *descriptor, bool takes_control)
{
    const Call *call = &repair->stop.call;
    repair->protocol = descriptor_read_protocol(repair->task, descriptor);
    bool is_stream = repair->protocol != PROTOCOL_OTHER;
    if (call->syscall->flags & CALL_BATCH)
        return is_stream ? EFFECT_SHORT : EFFECT_FINISHED;
    if (!is_stream && call_role(call) == CALL_READ)
        return EFFECT_NONE;
    if (call_message_flags(call) & MSG_PEEK)
        return EFFECT_REISSUED;
    return takes_control || call_message_flags(call) & MSG_ZEROCOPY ? EFFECT_SHORT
                                                                    : EFFECT_FINISHED;
}

/* Descriptors are read during the stop, since the next thing it does may be to close them. */
static Effect repair_transfer(Repair *repair)
{
    const Call *call = &repair->stop.call;
    CallRole role = call_role(call);
    uint64_t moved = repair->trap->result;
    bool is_plain_read = role == CALL_READ && !call->syscall->flags_argument;
    if (!is_plain_read && role != CALL_RANDOM && !call_moves_everything(call))
        return EFFECT_NONE;
    repair->stop.size = has_segments(call) ? 0 : call->arguments[call->syscall->size_argument];
    if (!has_segments(call) && moved >= repair->stop.size)
        return EFFECT_NONE;
    if (role == CALL_RANDOM)
        return EFFECT_REISSUED;
    g_auto(Descriptor) descriptor = descriptor_read(repair->task, call_written_descriptor(call));
    if (is_plain_read ? descriptor.type != DESCRIPTOR_ENDLESS && descriptor.type != DESCRIPTOR_TTY
                      : !would_have_gone_on(repair, &descriptor))
        return EFFECT_NONE;
    descriptor_read_mode(repair->task, &descriptor);
    if (!descriptor.blocking && descriptor_is_stream(&descriptor))
        return EFFECT_NONE;
    bool takes_control = false;
    if (has_segments(call)) {
        repair->segments =
            read_segments(repair->task, call, repair->trap->is_32_bit, &takes_control);
        repair->stop.size = total_size(repair->segments);
    }
    repair->wanted = MIN(repair->stop.size, CALL_MOST_BYTES);
    if (moved >= repair->wanted)
        return EFFECT_NONE;
    if (is_plain_read)
        return repair_plain_read(repair, &descriptor);
    return descriptor.type == DESCRIPTOR_SOCKET
               ? repair_socket_call(repair, &descriptor, takes_control)
               : EFFECT_FINISHED;
}

/* Also where the kernel does not tell. */
static bool lacks_completions(Repair *repair)
{
    const Call *call = &repair->stop.call;
    int64_t result = repair->trap->result;
    if (!call_is(call, "io_uring_enter")) {
        repair->wanted = (uint32_t)call->arguments[EVENTS_AWAITED];
        return result > 0 && (uint64_t)result < repair->wanted;
    }
    char info[512];
    descriptor_read_info(repair->task, (int)call->arguments[0], info, sizeof info);
    uint32_t ready = procfs_field(info, "CqTail:", 10, 0) - procfs_field(info, "CqHead:", 10, 0);
    return result == (uint32_t)call->arguments[RING_SUBMITTED] &&
           ready < (uint32_t)call->arguments[RING_AWAITED];
}

static bool is_repeatable(const Call *call)
{
    bool is_tcdrain = call_is(call, "ioctl") && call->arguments[1] == TCSBRK && call->arguments[2];
    return call->syscall->flags & CALL_REPEATABLE || is_tcdrain;
}

/* The kernel would go on with a timed wait through restart_syscall, which a seccomp filter may
 * answer by killing the process. So it issues the original call. */
static Effect repair_interrupted(const Repair *repair)
{
    const Call *call = &repair->stop.call;
    int64_t result = repair->trap->result;
    if (result == -EINTR && !is_repeatable(call))
        return call_role(call) == CALL_CONNECT ? EFFECT_FINISHED : EFFECT_FAILED;
    if (result != -EINTR && (result != -ERESTART_RESTARTBLOCK || call_role(call) == CALL_RESTART ||
                             !procfs_has_seccomp(repair->task)))
        return EFFECT_NONE;
    return EFFECT_RESTARTED;
}

static Effect repair_completed(Repair *repair)
{
    if (call_can_end_early(&repair->stop.call))
        return lacks_completions(repair) ? EFFECT_FINISHED : EFFECT_NONE;
    return repair->trap->result > 0 ? repair_transfer(repair) : EFFECT_NONE;
}

static Effect weigh_origin(const Repair *repair)
{
    const StopEffect *stop = &repair->stop;
    Origin origin = origin_find(repair->task, repair->trap, &stop->call);
    if (origin == ORIGIN_UNKNOWN)
        return stop->completed ? EFFECT_SHORT : EFFECT_FAILED;
    return origin == ORIGIN_STOP ? stop->effect : EFFECT_NONE;
}

StopEffect repair_stop(Task task, Trap *trap, int signal, Remainder **remainder)
{
    unsigned refusals = guard_count_refusals();
    trap_find_call(trap, memory_reader(&task));
    Repair repair = {task, trap, .stop.completed = !call_was_interrupted(trap->result)};
    StopEffect *stop = &repair.stop;
    if (trap->call.number < 0)
        return (StopEffect){0};
    stop->call = call_decode(&trap->call, trap->is_32_bit, memory_reader(&task));
    if (!stop->completed)
        stop->effect = repair_interrupted(&repair);
    else if (trap_has_result(trap, memory_reader(&task)))
        stop->effect = repair_completed(&repair);
    else if (guard_count_refusals() == refusals)
        return (StopEffect){.began_program = call_role(&stop->call) == CALL_EXEC};
    bool is_in_doubt = guard_count_refusals() != refusals && call_moves_everything(&stop->call);
    if (is_in_doubt && stop->effect == EFFECT_NONE)
        stop->effect = EFFECT_SHORT;
    /* A signal that the program would have felt anyway has cut the call in its own right. */
    if (stop->effect && signal && !procfs_ignores_signal(task, signal))
        stop->effect = EFFECT_NONE;
    if (stop->effect)
        stop->effect = weigh_origin(&repair);
    /* The first code becomes EINTR if a signal handler runs, as it would have anyway. */
    if (stop->effect == EFFECT_RESTARTED || stop->effect == EFFECT_REISSUED)
        trap_restart(trap, memory_reader(&task),
                     stop->effect == EFFECT_RESTARTED ? ERESTARTNOHAND : ERESTARTNOINTR);
    if (stop->effect == EFFECT_FINISHED)
        *remainder = remainder_new(task, trap, &stop->call, repair.wanted,
                                   g_steal_pointer(&repair.segments), repair.protocol);
    g_clear_pointer(&repair.segments, g_array_unref);
    return *stop;
}
