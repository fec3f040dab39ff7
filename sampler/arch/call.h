/* What each system call that can block waits for, and what a stop does to it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The target's memory, as this folder reads it. `read` gives the bytes that it got. */
typedef struct {
    size_t (*read)(const void *data, uint64_t address, void *buffer, size_t size);
    const void *data;
} MemoryReader;

/* What /proc shows of a blocked thread's registers. */
enum {
    CALL_ARGUMENTS = 6
};
typedef struct {
    bool running; /* or runnable; the rest is then unknown */
    long number;  /* -1 if it is blocked outside a system call */
    uint64_t arguments[CALL_ARGUMENTS];
    uint64_t sp;
    uint64_t pc;
} ProcSyscall;

typedef enum {
    CALL_OTHER,
    CALL_READ,     /* from the descriptor in argument 0 */
    CALL_WRITE,    /* to it */
    CALL_TRANSFER, /* from the descriptor in argument 0 to the one in argument 2 */
    CALL_FILE,     /* anything else on a descriptor */
    CALL_ACCEPT,
    CALL_CONNECT,
    CALL_PATH,    /* on the path in argument 0 */
    CALL_PATH_AT, /* in argument 1 */
    CALL_DISK,
    CALL_POLL,
    CALL_SELECT,
    CALL_EPOLL,
    CALL_RING, /* completions of asynchronous I/O */
    CALL_FUTEX,
    CALL_SEMAPHORE,
    CALL_QUEUE,
    CALL_FLOCK,
    CALL_FCNTL,
    CALL_SLEEP,
    CALL_SIGNAL,
    CALL_WAIT,
    CALL_FORK,
    CALL_EXEC,
    CALL_MEMORY,
    CALL_RANDOM,
    CALL_RESTART,
    CALL_SOCKETCALL,
} CallRole;

typedef enum {
    /* A stop can make it fail with EINTR, having done nothing, so it can be issued again. */
    CALL_REPEATABLE = 1 << 0,
    CALL_VECTOR = 1 << 1,  /* its data is in an array of struct iovec */
    CALL_MESSAGE = 1 << 2, /* in a struct msghdr */
    CALL_BATCH = 1 << 3,   /* in several of them */
    /* It has taken effect by the time it waits, so a stop that wakes it cannot be made good. */
    CALL_IRREVERSIBLE = 1 << 4,
    CALL_NARROW = 1 << 5, /* in a 32-bit program, its position in a file has 32 bits too */
} CallFlag;

typedef enum {
    NUMBERING_X86_64,
    NUMBERING_X86_32,
    NUMBERING_GENERIC, /* <asm-generic/unistd.h> */
    NUMBERING_COUNT
} Numbering;

typedef struct {
    const char *name;
    short numbers[NUMBERING_COUNT]; /* -1 where it does not exist */
    CallRole role;
    unsigned flags;         /* CallFlag */
    uint8_t size_argument;  /* 0 for none */
    uint8_t flags_argument; /* the MSG_ flags; 0 for none */
} Syscall;

typedef struct {
    const Syscall *syscall; /* NULL outside a system call */
    long number;
    uint64_t arguments[CALL_ARGUMENTS];
} Call;

/* The kernel's own codes, which it turns into a restart on the way back to user space. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOINTR = 513,
    ERESTARTNOHAND = 514,
    ERESTART_RESTARTBLOCK = 516
};

enum {
    CALL_MOST_BYTES = 0x7ffff000, /* that one call moves */
    RING_SUBMITTED = 1,           /* io_uring_enter's arguments */
    RING_AWAITED = 2,
    RING_FLAGS = 3,
    EVENTS_AWAITED = 1, /* io_getevents's */
    EVENTS_ROOM = 2,
    EVENTS_BUFFER = 3
};

static inline CallRole call_role(const Call *call)
{
    return call->syscall ? call->syscall->role : CALL_OTHER;
}

static inline bool call_is(const Call *call, const char *name)
{
    return call->syscall && g_strcmp0(call->syscall->name, name) == 0;
}

/* Whether the result is EINTR, or one of the kernel's codes for a restart. */
bool call_was_interrupted(int64_t result);

/* Its MSG_ flags, or 0. */
uint64_t call_message_flags(const Call *call);

/* Whether the call goes on until it has moved all its bytes, unless something interrupts it. */
bool call_moves_everything(const Call *call);

/* The one child that a wait names, in the caller's own namespace; otherwise not positive. */
int call_awaited_pid(const Call *call);

bool call_copies_file(const Call *call);
int call_written_descriptor(const Call *call);

/* Interrupted, such a wait returns what it has submitted or collected so far. */
bool call_can_end_early(const Call *call);

/* Whether restart_syscall is how the kernel goes on with such a call, if that has a timeout. */
bool syscall_can_be_resumed(const Syscall *syscall);

/* The name of the call that restart_syscall resumes, from what its arguments point to. */
const char *call_infer_resumed(const Call *call, bool is_32_bit, MemoryReader memory);

/* Gives futex_wait and futex_waitv the arguments of the futex() that would wait alike. A wait on
 * several words has no such operation, so it gets FUTEX_WAIT_SEVERAL, and keeps their number. */
void call_rewrite_futex(Call *call, MemoryReader memory);

enum {
    FUTEX_WAIT_SEVERAL = 0x7f
};

/* One of futex_waitv's words. */
typedef struct {
    uint64_t value;
    uint64_t address;
    uint32_t flags;
    uint32_t reserved;
} FutexWaiter;
