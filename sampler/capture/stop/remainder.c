#include "sampler/capture/stop/remainder.h"

#include <errno.h>
#include <linux/aio_abi.h>
#include <signal.h>
#include <sys/socket.h>

/* Arguments that do not fit in registers go where a signal's frame would: below the red zone. */
enum {
    SCRATCH_SEGMENT = 0, /* in words: a struct iovec, a struct msghdr, and socketcall's block */
    SCRATCH_MESSAGE = 2,
    SCRATCH_BLOCK = 9,
    SCRATCH_WORDS = 16,
    BATCH_ENTRY_WORDS = 8 /* of a struct mmsghdr */
};

struct Remainder {
    Task task;
    Trap trap;
    Call call;
    GArray *segments;
    Protocol protocol;
    uint64_t wanted;
    int64_t done; /* what the call returns if it ends now */
    uint64_t piece_size;
};

typedef struct {
    uint64_t arguments[CALL_ARGUMENTS];
    uint64_t scratch[SCRATCH_WORDS];
    uint64_t scratch_address;
    size_t word_size;
    bool uses_scratch;
} Piece;

Remainder *remainder_new(Task task, const Trap *trap, const Call *call, uint64_t wanted,
                         GArray *segments, Protocol protocol)
{
    Remainder remainder = {task, *trap, *call, segments, protocol, wanted, trap->result, 0};
    return g_memdup2(&remainder, sizeof remainder);
}

void remainder_free(Remainder *remainder)
{
    g_clear_pointer(&remainder->segments, g_array_unref);
    g_free(remainder);
}

static uint64_t use_scratch(Piece *piece, size_t at, const uint64_t *words, size_t count)
{
    memcpy(piece->scratch + at, words, count * sizeof *words);
    piece->uses_scratch = true;
    return piece->scratch_address + at * piece->word_size;
}

/* The rest of a segment goes alone, and then the program's own array serves. Ancillary data and
 * the address are left out, since they went with the first byte. */
static void shape_vector(Remainder *remainder, Piece *piece)
{
    const GArray *segments = remainder->segments;
    uint64_t into = remainder->done;
    guint index = 0;
    for (; into >= g_array_index(segments, MemoryRange, index).size; index++)
        into -= g_array_index(segments, MemoryRange, index).size;
    const MemoryRange *first = &g_array_index(segments, MemoryRange, index);
    /* The last entry is no segment, but says where the array is. */
    uint64_t vector = g_array_index(segments, MemoryRange, segments->len - 1).address +
                      index * 2 * piece->word_size;
    uint64_t count = segments->len - 1 - index;
    if (into) {
        remainder->piece_size = first->size - into;
        vector = use_scratch(piece, SCRATCH_SEGMENT,
                             (uint64_t[]){first->address + into, remainder->piece_size}, 2);
        count = 1;
    }
    if (remainder->call.syscall->flags & CALL_MESSAGE) {
        piece->arguments[1] =
            use_scratch(piece, SCRATCH_MESSAGE, (uint64_t[]){0, 0, vector, count}, 4);
    } else {
        piece->arguments[1] = vector;
        piece->arguments[2] = count;
    }
}

static void shape(Remainder *remainder, Piece *piece)
{
    const Call *call = &remainder->call;
    const Syscall *syscall = call->syscall;
    uint64_t *arguments = piece->arguments;
    remainder->piece_size = remainder->wanted - remainder->done;
    if (syscall->flags_argument)
        arguments[syscall->flags_argument] &= ~(uint64_t)MSG_FASTOPEN;
    if (remainder->segments) {
        shape_vector(remainder, piece);
    } else if (call_is(call, "io_uring_enter")) {
        arguments[RING_SUBMITTED] = 0;
    } else if (syscall->role == CALL_RING) {
        arguments[EVENTS_AWAITED] -= remainder->done;
        arguments[EVENTS_ROOM] -= remainder->done;
        arguments[EVENTS_BUFFER] += remainder->done * sizeof(struct io_event);
    } else if (syscall->role != CALL_CONNECT) {
        arguments[syscall->size_argument] = remainder->piece_size;
        /* The kernel has moved a copy's positions itself. */
        size_t unit = syscall->flags & CALL_BATCH ? BATCH_ENTRY_WORDS * piece->word_size : 1;
        arguments[1] += call_copies_file(call) ? 0 : remainder->done * unit;
    }
}

bool remainder_issue(Remainder *remainder)
{
    const Trap *trap = &remainder->trap;
    Piece piece = {.word_size = trap->is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t)};
    size_t size = SCRATCH_WORDS * piece.word_size;
    piece.scratch_address = (trap->call.sp - RED_ZONE - size) & -piece.word_size;
    memcpy(piece.arguments, remainder->call.arguments, sizeof piece.arguments);
    shape(remainder, &piece);
    if (trap_takes_argument_block(trap)) {
        uint64_t block = use_scratch(&piece, SCRATCH_BLOCK, piece.arguments, CALL_ARGUMENTS);
        memcpy(piece.arguments, trap->call.arguments, sizeof piece.arguments);
        piece.arguments[1] = block;
    }
    uint8_t bytes[sizeof piece.scratch];
    for (size_t i = 0; i < SCRATCH_WORDS; i++)
        memcpy(bytes + i * piece.word_size, &piece.scratch[i], piece.word_size);
    if (piece.uses_scratch && !memory_write(remainder->task, piece.scratch_address, bytes, size)) {
        remainder_end(remainder);
        return false;
    }
    trap_call_again(trap, piece.arguments);
    return true;
}

void remainder_end(const Remainder *remainder)
{
    trap_return(&remainder->trap, remainder->done);
}

/* A socket or a wait may have a timeout, so a piece that is short with no signal to blame is short
 * for a reason of its own. Elsewhere the next piece meets that reason at once. */
static bool may_be_cut(const Remainder *remainder)
{
    ProcSignals signals;
    if (!remainder->protocol && call_role(&remainder->call) != CALL_RING)
        return true;
    return procfs_read_signals(remainder->task, &signals) && signals.pending & ~signals.blocked;
}

/* TCP keeps an error for the next call, if this one has moved something. The piece took it. */
static bool took_sockets_error(const Remainder *remainder, int64_t result)
{
    return remainder->protocol == PROTOCOL_TCP &&
           (result == -ECONNRESET || result == -ETIMEDOUT || result == -ECONNABORTED ||
            result == -EHOSTUNREACH || result == -ENETUNREACH);
}

static bool raised_sigpipe(const Remainder *remainder, int64_t result)
{
    ProcSignals signals;
    return result == -EPIPE && remainder->protocol &&
           procfs_read_signals(remainder->task, &signals) &&
           signals.pending & ~signals.blocked & PROC_SIGNAL_BIT(SIGPIPE);
}

RemainderState remainder_advance(Remainder *remainder, int64_t result)
{
    bool goes_on = false;
    if (call_was_interrupted(result)) {
        goes_on = true; /* if by a real signal, that ends it before the next piece begins */
    } else if (call_role(&remainder->call) == CALL_CONNECT) {
        remainder->done = result == -EALREADY ? -EINPROGRESS : result;
    } else if (call_is(&remainder->call, "io_uring_enter")) {
        goes_on = result == 0 && may_be_cut(remainder);
    } else if (result > 0) {
        remainder->done += result;
        goes_on = (uint64_t)remainder->done < remainder->wanted &&
                  ((uint64_t)result == remainder->piece_size || may_be_cut(remainder));
    } else if (took_sockets_error(remainder, result)) {
        remainder->done = result;
    }
    if (goes_on)
        return remainder_issue(remainder) ? REMAINDER_GOES_ON : REMAINDER_ENDED;
    remainder_end(remainder);
    return raised_sigpipe(remainder, result) ? REMAINDER_RAISED_SIGPIPE : REMAINDER_ENDED;
}
