#include "sampler/resolve/waits/verdict.h"

#include "sampler/snapshot/futex_layout.h"

#include <limits.h>
#include <string.h>

static Verdict verdict(WaitClass wait_class, Kind kind, const char *object, unsigned flags)
{
    return (Verdict){wait_class, kind, g_strdup(object), flags};
}

/* A file keeps its name when it is removed. */
static Verdict for_file(WaitClass wait_class, Kind kind, const char *path)
{
    static const char removed[] = " (deleted)";
    Verdict result = verdict(wait_class, kind, path, 0);
    if (path && g_str_has_suffix(path, removed))
        result.object[strlen(path) - strlen(removed)] = '\0';
    return result;
}

static Verdict for_fault(const Snapshot *snapshot)
{
    static const struct {
        const char *pattern, *name;
    } nameless[] = {{"", "anonymous memory"},        {"[heap]", "anonymous memory"},
                    {"[anon:*", "anonymous memory"}, {"/anon_hugepage*", "anonymous memory"},
                    {"[stack]", "the stack"},        {"/dev/zero*", "shared memory"},
                    {"/SYSV*", "shared memory"},     {"[anon_shmem:*", "shared memory"}};
    const char *mapping = snapshot->faulted ? snapshot->faulted->name : NULL;
    for (size_t i = 0; mapping && i < G_N_ELEMENTS(nameless); i++) {
        if (!g_pattern_match_simple(nameless[i].pattern, mapping))
            continue;
        /* Memory that has no file is read from nowhere else. */
        bool is_read = snapshot->wchan &&
                       (strstr(snapshot->wchan, "folio") || strstr(snapshot->wchan, "lock_page") ||
                        strstr(snapshot->wchan, "page_bit"));
        return verdict(CLASS_IO, is_read ? KIND_SWAP : KIND_FAULT, nameless[i].name, 0);
    }
    return for_file(CLASS_IO, KIND_FAULT, mapping);
}

static const Descriptor *descriptor_at(const Snapshot *snapshot, guint index)
{
    return &g_array_index(snapshot->descriptors, Descriptor, index);
}

static const SocketInfo *socket_of(const Snapshot *snapshot, const Descriptor *descriptor)
{
    return &snapshot->sockets[descriptor - descriptor_at(snapshot, 0)];
}

/* "anon_inode:[eventfd]" is "eventfd". */
static char *event_name(const Descriptor *descriptor)
{
    const char *name = descriptor->path + strcspn(descriptor->path, ":");
    name += strspn(name, ":[");
    return *name ? g_strndup(name, strcspn(name, "]")) : g_strdup(descriptor->path);
}

static Verdict for_descriptor(const Snapshot *snapshot, const Descriptor *descriptor)
{
    unsigned input = descriptor->writing ? 0 : SAMPLE_AWAITS_INPUT;
    switch (descriptor->type) {
    case DESCRIPTOR_PIPE:
        return verdict(CLASS_IO, KIND_PIPE, descriptor->path, input);
    case DESCRIPTOR_TTY:
        return verdict(CLASS_IO, KIND_TTY, descriptor->path, input);
    case DESCRIPTOR_SOCKET: {
        const SocketInfo *socket = socket_of(snapshot, descriptor);
        bool is_owed = socket->role == SOCKET_OPENED ||
                       (socket->role == SOCKET_UNKNOWN && call_role(&snapshot->call) == CALL_READ);
        return verdict(CLASS_IO, KIND_NET, socket->name, is_owed ? 0 : input);
    }
    case DESCRIPTOR_EVENT: {
        char *name = event_name(descriptor);
        return strcmp(name, "timerfd") == 0 ? (Verdict){CLASS_SLEEP, KIND_TIMER, name, 0}
                                            : (Verdict){CLASS_IO, KIND_POLL, name, input};
    }
    case DESCRIPTOR_DEVICE:
    case DESCRIPTOR_ENDLESS:
        return verdict(CLASS_IO, KIND_POLL, descriptor->path, input);
    case DESCRIPTOR_CLOSED:
        return verdict(CLASS_IO, snapshot->state == 'D' ? KIND_DISK : KIND_UNKNOWN, NULL, 0);
    default:
        return for_file(CLASS_IO, KIND_DISK, descriptor->path);
    }
}

static Verdict for_transfer(const Snapshot *snapshot)
{
    const Descriptor *from = descriptor_at(snapshot, 0);
    const Descriptor *to = descriptor_at(snapshot, 1);
    bool on_disk = snapshot->state == 'D';
    return for_descriptor(snapshot, (from->type == DESCRIPTOR_FILE) == on_disk ? from : to);
}

typedef struct {
    const Descriptor *only;   /* the one that is no mere wake-up channel */
    const Descriptor *opened; /* a connection that the process made */
    const Descriptor *socket; /* the last that is not one of a pair */
    unsigned streams;
    unsigned listening;
    unsigned sockets;
    unsigned pipes;
} SetSummary;

static SetSummary summarise(const Snapshot *snapshot)
{
    SetSummary set = {0};
    for (guint i = 0; i < snapshot->descriptors->len; i++) {
        const Descriptor *each = descriptor_at(snapshot, i);
        if (each->type == DESCRIPTOR_EVENT || each->type == DESCRIPTOR_CLOSED)
            continue;
        set.only = set.streams++ ? NULL : each;
        set.pipes += each->type == DESCRIPTOR_PIPE;
        if (each->type != DESCRIPTOR_SOCKET)
            continue;
        SocketRole role = socket_of(snapshot, each)->role;
        set.sockets += role != SOCKET_PAIR;
        set.socket = role != SOCKET_PAIR ? each : set.socket;
        set.pipes += role == SOCKET_PAIR;
        set.listening += role == SOCKET_LISTENING;
        if (role == SOCKET_OPENED && !set.opened)
            set.opened = each;
    }
    return set;
}

static Verdict for_set(const Snapshot *snapshot)
{
    if (snapshot->descriptor_count == 0)
        return verdict(CLASS_SLEEP, KIND_TIMER, NULL, 0);
    if (!snapshot->descriptors || snapshot->descriptor_count > snapshot->descriptors->len)
        return verdict(CLASS_IO, KIND_POLL, "many descriptors", SAMPLE_AWAITS_INPUT);
    SetSummary set = summarise(snapshot);
    /* A client, with its connection and perhaps a pipe to be woken by, is owed an answer. A
     * server with a stalled upstream cannot be told from an idle one. */
    if (set.opened && !set.listening)
        return for_descriptor(snapshot, set.opened);
    bool is_event_loop = call_role(&snapshot->call) == CALL_EPOLL;
    if (set.only && !set.listening && (!is_event_loop || set.only->type != DESCRIPTOR_PIPE))
        return for_descriptor(snapshot, set.only);
    if (snapshot->descriptor_count == 1 && !set.only)
        return for_descriptor(snapshot, descriptor_at(snapshot, 0));
    const char *what = set.sockets ? "sockets" : set.pipes && !is_event_loop ? "pipes" : "events";
    if (set.sockets == 1)
        what = socket_of(snapshot, set.socket)->name;
    return verdict(CLASS_IO, KIND_POLL, what, SAMPLE_AWAITS_INPUT);
}

static Verdict for_futex(const Snapshot *snapshot)
{
    const LanguageWait *known = &snapshot->language_wait;
    unsigned timed = known->is_timed || futex_has_timeout(&snapshot->call) ? SAMPLE_TIMED : 0;
    if (known->kind)
        return verdict(known->wait_class, known->kind, known->name,
                       (known->is_endless ? 0 : timed) |
                           (known->kind == KIND_SERVICE ? SAMPLE_IDLE_RULE : 0));
    if (snapshot->futex == FUTEX_MUTEX || futex_is_priority_inheriting(&snapshot->call))
        return verdict(CLASS_LOCK, KIND_MUTEX, NULL, timed);
    if (snapshot->futex == FUTEX_STREAM)
        return verdict(CLASS_LOCK, KIND_LIBC, NULL, timed);
    if (snapshot->futex == FUTEX_JOIN)
        return verdict(CLASS_JOIN, KIND_THREAD, NULL, timed);
    return verdict(CLASS_SYNC, KIND_FUTEX, NULL, timed);
}

/* The kernel names the function that asked for a lock, and not the lock. These take the address
 * space's, as do most calls that change it, if the wait was over before it could be asked. */
static bool waits_for_address_space(const Snapshot *snapshot)
{
    static const char *const takers[] = {"mmap",   "munmap",          "mprotect", "mremap",
                                         "brk",    "madvise",         "vma",      "mm_populate",
                                         "dup_mm", "user_addr_fault", "exit_mm"};
    const Call *call = &snapshot->call;
    if (!snapshot->wchan)
        return call_is(call, "munmap") || call_is(call, "mprotect") || call_is(call, "mremap") ||
               call_is(call, "brk") || call_is(call, "mmap");
    for (size_t i = 0; i < G_N_ELEMENTS(takers); i++) {
        if (strstr(snapshot->wchan, takers[i]))
            return true;
    }
    return strstr(snapshot->wchan, "rwsem") && !snapshot->kernel_role &&
           (!call->syscall || call_role(call) == CALL_MEMORY);
}

static Verdict for_uninterruptible(const Snapshot *snapshot)
{
    if (waits_for_address_space(snapshot))
        return verdict(CLASS_LOCK, KIND_MEMORY, "the address space", 0);
    if (!snapshot->call.syscall && !snapshot->kernel_role)
        return for_fault(snapshot);
    const char *wchan = snapshot->wchan ? snapshot->wchan : "";
    static const char *const disk_words[] = {"io_sched", "folio", "page", "buffer", "jbd2", "blk",
                                             "bio",      "nfs",   "rpc",  "xfs",    "xlog", "fuse"};
    for (size_t i = 0; i < G_N_ELEMENTS(disk_words); i++) {
        if (strstr(wchan, disk_words[i]))
            return verdict(CLASS_IO, KIND_DISK, NULL, 0);
    }
    return verdict(CLASS_OTHER, KIND_KERNEL, NULL, 0);
}

/* Between jobs it sleeps in its own main function, which a kernel without symbols cannot tell. */
static Verdict for_kernel_worker(const Snapshot *snapshot)
{
    static const char *const loops[] = {"io_wq_worker", "io_wqe_worker", "io_sq_thread",
                                        "vhost_task_fn", NULL};
    if (snapshot->state == 'D')
        return for_uninterruptible(snapshot);
    bool is_idle = !snapshot->wchan || g_strv_contains(loops, snapshot->wchan);
    return is_idle ? verdict(CLASS_SYNC, KIND_KERNEL, "work", SAMPLE_IDLE_RULE)
                   : verdict(CLASS_IO, KIND_POLL, snapshot->wchan, 0);
}

static Verdict for_call(const Snapshot *snapshot)
{
    bool uninterruptible = snapshot->state == 'D';
    switch (call_role(&snapshot->call)) {
    case CALL_READ:
    case CALL_WRITE:
    case CALL_FILE:
    case CALL_ACCEPT:
    case CALL_CONNECT:
        return for_descriptor(snapshot, descriptor_at(snapshot, 0));
    case CALL_TRANSFER:
        return for_transfer(snapshot);
    case CALL_PATH:
    case CALL_PATH_AT:
    case CALL_DISK:
    case CALL_EXEC:
        return for_file(CLASS_IO, snapshot->opens_pipe ? KIND_PIPE : KIND_DISK, snapshot->path);
    case CALL_POLL:
    case CALL_SELECT:
    case CALL_EPOLL:
        return for_set(snapshot);
    case CALL_RING:
        return verdict(CLASS_IO, KIND_POLL, "completions", SAMPLE_AWAITS_INPUT);
    case CALL_FUTEX:
        return uninterruptible ? for_uninterruptible(snapshot) : for_futex(snapshot);
    case CALL_SEMAPHORE:
        return verdict(CLASS_SYNC, KIND_SEMAPHORE, NULL, 0);
    case CALL_QUEUE:
        return verdict(CLASS_IO, KIND_PIPE, "message queue", SAMPLE_AWAITS_INPUT);
    case CALL_FLOCK:
    case CALL_FCNTL:
        return for_file(CLASS_LOCK, KIND_FILE, descriptor_at(snapshot, 0)->path);
    case CALL_SLEEP:
        return verdict(CLASS_SLEEP, KIND_TIMER, NULL, 0);
    case CALL_SIGNAL:
        return verdict(CLASS_SLEEP, KIND_SIGNAL, NULL, 0);
    case CALL_WAIT:
        return verdict(CLASS_JOIN, KIND_CHILD, NULL, 0);
    default:
        return uninterruptible || !snapshot->call.syscall
                   ? for_uninterruptible(snapshot)
                   : verdict(CLASS_OTHER, KIND_KERNEL, NULL, 0);
    }
}

/* Any call or fault can be held up so, whatever it is for. */
static Kind find_memory_pressure(const Snapshot *snapshot)
{
    static const struct {
        const char *word;
        Kind kind;
    } waits[] = {
        {"balance_dirty_pages", KIND_WRITEBACK},
        {"wbt_wait", KIND_WRITEBACK},
        {"reclaim", KIND_RECLAIM},
        {"over_high", KIND_RECLAIM},
        {"congestion_wait", KIND_RECLAIM},
        {"swap_page", KIND_SWAP},
        {"swap_read", KIND_SWAP},
        {"swapin", KIND_SWAP},
    };
    if (snapshot->is_reclaiming)
        return KIND_RECLAIM;
    for (size_t i = 0; snapshot->state == 'D' && snapshot->wchan && i < G_N_ELEMENTS(waits); i++) {
        if (strstr(snapshot->wchan, waits[i].word))
            return waits[i].kind;
    }
    return KIND_NONE;
}

char *verdict_find_operand(const Snapshot *snapshot)
{
    if (snapshot->is_in_fault)
        return for_fault(snapshot).object;
    if (snapshot->descriptors)
        return for_descriptor(snapshot, descriptor_at(snapshot, 0)).object;
    return for_file(CLASS_RUNNING, KIND_CPU, snapshot->path).object;
}

Verdict verdict_from_call(const Snapshot *snapshot)
{
    if (snapshot->state == 'R')
        return verdict(CLASS_RUNNING, snapshot->is_task ? KIND_QUEUED : KIND_CPU, NULL, 0);
    if (snapshot->is_task)
        return for_call(snapshot);
    if (snapshot->state == 'T' || snapshot->state == 't')
        return verdict(CLASS_STOPPED, snapshot->state == 'T' ? KIND_SIGNAL : KIND_DEBUGGER, NULL,
                       0);
    if (snapshot->is_frozen)
        return verdict(CLASS_STOPPED, KIND_FROZEN, NULL, 0);
    if (snapshot->kernel_role)
        return for_kernel_worker(snapshot);
    if (!snapshot->registers.values[REGISTER_PC])
        return verdict(CLASS_OTHER, KIND_UNKNOWN, NULL, 0);
    if (snapshot->is_vfork)
        return verdict(CLASS_JOIN, KIND_CHILD, NULL, 0);
    /* Any call can fault on its buffer. */
    if (snapshot->wchan && strstr(snapshot->wchan, "lock_mm_and_find_vma"))
        return for_uninterruptible(snapshot);
    Verdict result = for_call(snapshot);
    Kind pressure = find_memory_pressure(snapshot);
    return pressure ? (Verdict){CLASS_IO, pressure, result.object, 0} : result;
}
