/* One thread as a pause found it, with everything that could change before it is looked at.
 * Unwinding and classification are functions of it, and run later on another thread. */
#pragma once

#include "profile/sample.h"
#include "sampler/arch/arch.h"
#include "sampler/snapshot/descriptor.h"
#include "sampler/snapshot/language.h"
#include "sampler/snapshot/mappings.h"
#include "sampler/snapshot/task.h"

#include <stdatomic.h>

/* The default size of a whole stack. */
enum {
    STACK_COPY_LIMIT = 8 << 20
};

/* What to copy of a stack whose end is unknown, such as a coroutine's, until a walk needs more. */
enum {
    STACK_COPY_FIRST_SIZE = 32 << 10
};

typedef struct {
    uint64_t start;
    size_t size;
    uint8_t *bytes;
    bool is_whole; /* it reaches the end of readable memory, or of the stack's mapping */
} StackCopy;

/* What walking a thread's stack teaches the next pause. Shared between the two threads. */
typedef struct {
    _Atomic uint64_t top;            /* where the last whole walk ended */
    _Atomic uint64_t size;           /* how much to copy of a stack whose end is unknown */
    _Atomic uint64_t other_stack;    /* where Go left the goroutine's stack */
    _Atomic uint64_t descriptor;     /* libc's record of the thread, once that has been found */
    _Atomic uint64_t linkless_place; /* of the last sleeping leaf whose caller was not proved */
    atomic_bool wants_stop;          /* for that */
    atomic_bool read_again;          /* the last copy fell short, and a new one would not */
    atomic_bool unknown_code;        /* the walk met an address that is not in the mappings */
    atomic_bool polls_for_lock;      /* a sleep of its has proved to be a wait for a file lock */
} StackHints;

/* What the bytes around a futex word look like. */
typedef enum {
    FUTEX_PLAIN,
    FUTEX_MUTEX,  /* glibc's, with an owner; or a PI or robust futex */
    FUTEX_RWLOCK, /* glibc's, held for writing */
    FUTEX_STREAM, /* the lock of one of glibc's FILEs */
    FUTEX_JOIN,   /* it holds the id of a live thread */
} FutexShape;

/* The name of the mapping in which a thread faults: a path, one such as "[heap]", or "". For a
 * thread that waits in the fault it is known only when that ends, which may be after the pause. */
typedef struct {
    _Atomic(char *) name;
} FaultedMapping;

FaultedMapping *faulted_mapping_new(void);
void faulted_mapping_unref(FaultedMapping *mapping);

enum {
    SNAPSHOT_COPIES = 2,
    SNAPSHOT_MAX_DESCRIPTORS = 16,
    SNAPSHOT_MAX_FUTEXES = 4
};

typedef struct {
    Task task;
    Mappings *mappings; /* NULL if they cannot be read */
    StackHints *hints;
    bool is_32_bit;
    bool is_task;    /* it has no thread, registers or copies */
    bool is_serving; /* a task, within a request */
    bool is_frozen;  /* by its cgroup */
    char state;
    char *wchan;
    const char *kernel_role; /* for a thread that never leaves the kernel; a constant */

    StackEnd absence; /* why there is no stack; STACK_COMPLETE if there is one */
    Registers registers;
    StackCopy copies[SNAPSHOT_COPIES]; /* its stack, and the one that it came from */
    GArray *walked;                    /* --freeze all: addresses from a whole walk, or NULL */
    LanguageStack language;
    bool after_call; /* the program counter follows a system call instruction */
    bool torn;       /* the thread ran while its stack was being copied */
    bool from_perf;
    Kind stand_in;               /* for running time that only a counter shows; or KIND_NONE */
    bool is_near;                /* the sampler woke on its core */
    bool has_blocked;            /* see CHANGE_HAS_BLOCKED */
    bool landed_on_call;         /* seen running, and then found in or leaving a system call */
    const Syscall *running_call; /* the call that a stop found it leaving; or NULL */
    bool is_in_fault;            /* while running */
    bool is_reclaiming;          /* the kernel makes it free memory, to get some */
    FaultedMapping *faulted;     /* or NULL */
    char *script;                /* that a shell is carrying out */

    Call call;                 /* that it waits in */
    GArray *descriptors;       /* that it waits or works on, or NULL */
    SocketInfo *sockets;       /* beside them, for those that are sockets */
    unsigned descriptor_count; /* may be more than were read; UINT_MAX for "many" */
    char *path;                /* a call's argument, or the database that a sleep may be for */
    char *path_base; /* the folder that a relative one starts from, until they are joined */
    bool opens_pipe; /* that path is a FIFO, whose other end is not open yet */
    bool is_vfork;   /* the call waits for its child to exec or exit */
    FutexShape futex;
    LanguageWait language_wait;
    uint64_t futex_words[SNAPSHOT_MAX_FUTEXES]; /* the first addresses, of a wait on several */
} Snapshot;

Snapshot *snapshot_new(Task task, Mappings *mappings, StackHints *hints, char state);
void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

void snapshot_drop_stack(Snapshot *snapshot, StackEnd absence);

/* A word of the target's size from the copies. */
bool snapshot_read_word(const Snapshot *snapshot, uint64_t address, uint64_t *word);

static inline unsigned snapshot_word_size(const Snapshot *snapshot)
{
    return snapshot->is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
}

/* A number for its stack pointer and program counter. */
static inline uint64_t snapshot_place(const Snapshot *snapshot)
{
    return snapshot->registers.values[REGISTER_SP] ^ snapshot->registers.values[REGISTER_PC];
}

size_t snapshot_size(const Snapshot *snapshot);
