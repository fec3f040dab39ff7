#include "sampler/capture/holders/locks.h"

#include "sampler/capture/languages.h"
#include "sampler/linux/memory.h"
#include "sampler/snapshot/futex_layout.h"

#include <string.h>

enum {
    MAX_WATCHED = 32,        /* each adds about a microsecond to every stop */
    REMEMBERED_PAUSES = 200, /* after its last waiter */
};

/* A lock has no owner only while it passes from one thread to the next. */
#define OWNERLESS_NS (100 * NS_PER_MS)

typedef struct {
    Call call;
    LanguageWait language;
    FutexShape shape; /* the last one that had an owner */
    bool has_live_owner;
    bool is_held_elsewhere; /* by another process, at times */
    int last_owner;
    uint64_t resolved_at;
    Blocker blocker;
    uint64_t seen_held_at;
    int seen_holder; /* held it while its stack was read */
} Lock;

typedef struct {
    GHashTable *by_address; /* of Lock */
    GPtrArray *watched;     /* the few of them that are read while a thread is frozen */
    bool are_shared;
} Locks;

static void locks_clear(Locks *locks)
{
    g_hash_table_unref(locks->by_address);
    g_ptr_array_unref(locks->watched);
}

DEFINE_STATE(Locks, unready_locks_of, Process, until_exec, locks_clear)
DEFINE_STATE(bool, any_shared_in, Target, for_life, NULL)

static Locks *locks_of(const Process *process)
{
    Locks *locks = unready_locks_of(process);
    if (!locks->watched)
        *locks = (Locks){g_hash_table_new_full(NULL, NULL, NULL, g_free), g_ptr_array_new(), false};
    return locks;
}

bool locks_are_watched(const Target *target, const Process *process)
{
    return locks_of(process)->watched->len || *any_shared_in(target);
}

bool locks_may_have_owner(const Call *call)
{
    return futex_may_be_lock(call) || futex_joined_tid(call);
}

static bool is_32_bit(const Process *process)
{
    return process->mappings && process->mappings->is_32_bit;
}

/* A lock in shared memory can be another process's. Ids from two containers may be equal, so
 * there the owner has to be the only match. */
static Thread *find_owner(const Target *target, const Process *process, const Call *call, int owner)
{
    Thread *found = process_find_thread(process, owner);
    if (found || futex_is_private(call))
        return found;
    for (guint i = 0; i < target->processes->len; i++) {
        const Process *other = target->processes->pdata[i];
        Thread *match =
            other->is_nested == process->is_nested ? process_find_thread(other, owner) : NULL;
        if (match && found)
            return NULL;
        found = match ? match : found;
    }
    return found;
}

static int read_thread_id(const Process *process, uint64_t address, ThreadLayout layout)
{
    struct __attribute__((packed)) {
        int tid;
        uint64_t self;
    } fields = {0};
    MemoryRange ranges[] = {{address + layout.tid, sizeof fields.tid},
                            {address + layout.self, layout.pointer_size}};
    if (address)
        memory_read_ranges(process_task(process), ranges, G_N_ELEMENTS(ranges), &fields);
    return fields.self == address + layout.self_target && process_find_thread(process, fields.tid)
               ? fields.tid
               : 0;
}

/* The state's place in the descriptor moves with glibc's version, so its start is searched for. */
static int find_glibc_joined(const Process *process, uint64_t state)
{
    enum {
        ALIGNMENT = GLIBC_THREAD_ALIGNMENT,
        REACH = 0x900 /* its size, and twice that of a 32-bit one */
    };
    ThreadLayout layout = is_32_bit(process) ? glibc_32_bit_thread : glibc_thread;
    uint64_t last = (state - layout.tid - sizeof(int)) / ALIGNMENT * ALIGNMENT;
    uint64_t count = (REACH / sizeof(uint64_t) * layout.pointer_size - layout.tid) / ALIGNMENT;
    MemoryRange ranges[REACH / ALIGNMENT];
    uint8_t selves[G_N_ELEMENTS(ranges) * sizeof(uint64_t)];
    for (uint64_t i = 0; i < count; i++)
        ranges[i] = (MemoryRange){last - i * ALIGNMENT + layout.self, layout.pointer_size};
    count = memory_read_ranges(process_task(process), ranges, count, selves) / layout.pointer_size;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t self = 0;
        memcpy(&self, selves + i * layout.pointer_size, layout.pointer_size);
        if (self - layout.self_target == last - i * ALIGNMENT)
            return read_thread_id(process, self - layout.self_target, layout);
    }
    return 0;
}

static FutexOwner find_recorded_owner(const Process *process, const Lock *lock,
                                      const uint32_t words[FUTEX_WORDS])
{
    const Call *call = &lock->call;
    if (lock->language.kind)
        return (FutexOwner){lock->language.wait_class == CLASS_JOIN ? FUTEX_JOIN : FUTEX_MUTEX,
                            languages_find_owner(process, &lock->language)};
    bool narrow = is_32_bit(process);
    int tid = read_thread_id(process, futex_stream_owner(call, words, narrow), glibc_thread);
    if (tid)
        return (FutexOwner){FUTEX_STREAM, tid};
    FutexOwner found = futex_find_owner(call, words, narrow);
    if (found.owner)
        return found;
    tid = futex_may_await_join_state(call)
              ? find_glibc_joined(process, call->arguments[0])
              : read_thread_id(process, futex_musl_joined(call, narrow), musl_thread);
    return tid ? (FutexOwner){FUTEX_JOIN, tid} : found;
}

/* If so, what is read now is of the same moment as its stack. */
static bool is_still_blocked(const Target *target, Thread *thread)
{
    Schedstat counters;
    return thread_read_counters(target, thread, &counters) &&
           counters.arrivals == thread->counters.arrivals;
}

static void note_held(const Target *target, const Process *process, Thread *thread, bool frozen)
{
    const GPtrArray *watched = locks_of(process)->watched;
    MemoryRange ranges[MAX_WATCHED];
    uint32_t words[MAX_WATCHED][FUTEX_WORDS];
    for (guint i = 0; i < watched->len; i++) {
        const Lock *lock = watched->pdata[i];
        ranges[i] =
            (MemoryRange){futex_lock_address(&lock->call, is_32_bit(process)), sizeof words[i]};
    }
    size_t count =
        memory_read_ranges(process_task(process), ranges, watched->len, words) / sizeof words[0];
    for (size_t i = 0; i < count; i++) {
        Lock *lock = watched->pdata[i];
        FutexOwner found = find_recorded_owner(process, lock, words[i]);
        if (found.owner == thread->inner_tid &&
            (process == thread->process || lock->is_held_elsewhere) &&
            (frozen || is_still_blocked(target, thread))) {
            lock->seen_held_at = target->serial;
            lock->seen_holder = thread->task.tid;
        }
    }
}

static void note_all_held(const Target *target, Thread *thread, bool frozen)
{
    if (locks_of(thread->process)->watched->len)
        note_held(target, thread->process, thread, frozen);
    for (guint i = 0; *any_shared_in(target) && i < target->processes->len; i++) {
        const Process *process = target->processes->pdata[i];
        if (process != thread->process && locks_of(process)->are_shared &&
            locks_of(process)->watched->len)
            note_held(target, process, thread, frozen);
    }
}

void locks_note_frozen(const Target *target, Thread *thread)
{
    note_all_held(target, thread, true);
}

void locks_note_blocked(const Target *target, Thread *thread)
{
    note_all_held(target, thread, false);
}

static Blocker blocker_from_thread(const Thread *holder)
{
    return holder && holder->id ? (Blocker){.link = LINK_THREAD, .holder = holder->id}
                                : (Blocker){.link = LINK_CHANGING};
}

static bool is_where_it_was_seen(const Target *target, Thread *holder)
{
    Schedstat counters;
    if (holder->settled)
        return thread_read_counters(target, holder, &counters) &&
               counters.arrivals <= holder->settled_arrivals;
    /* With no stack of this moment there is nothing that could be blamed wrongly. */
    const Snapshot *snapshot = holder->snapshot;
    return snapshot && (snapshot->absence != STACK_COMPLETE || snapshot->from_perf);
}

static Blocker blocker_from_missing_owner(const Process *process, const Call *call, int owner)
{
    ProcStat stat;
    if (process->is_nested)
        return (Blocker){.link = futex_is_private(call) ? LINK_EXITED : LINK_OUTSIDE};
    Task task = {futex_is_private(call) ? process->pid : owner, owner};
    if (!procfs_read_stat(task, NULL, &stat) || stat.state == 'Z')
        return (Blocker){.link = LINK_EXITED};
    return futex_is_private(call) ? (Blocker){.link = LINK_CHANGING}
                                  : (Blocker){.link = LINK_OUTSIDE, .outside_pid = owner};
}

static Blocker read_holder(const Target *target, const Wait *wait, Lock *lock)
{
    const Process *process = wait->thread->process;
    uint32_t words[FUTEX_WORDS] = {0};
    memory_read(wait->thread->task, futex_lock_address(&lock->call, is_32_bit(process)), words,
                sizeof words);
    FutexOwner found = find_recorded_owner(process, lock, words);
    if (found.owner < 0 && lock->language.kind)
        return (Blocker){.link = LINK_UNKNOWN};
    Thread *owner = found.owner ? find_owner(target, process, &lock->call, found.owner) : NULL;
    bool is_same_owner = found.owner == lock->last_owner;
    lock->last_owner = found.owner;
    if (found.owner)
        lock->shape = found.shape;
    lock->has_live_owner |= owner != NULL;
    lock->is_held_elsewhere |= owner && owner->process != process;
    if (owner && (found.shape == FUTEX_JOIN || is_where_it_was_seen(target, owner)))
        return blocker_from_thread(owner);
    if (lock->seen_held_at == target->serial)
        return blocker_from_thread(target_find_thread(target, lock->seen_holder));
    /* An owner that is not known may have started since the threads were listed. */
    if (found.owner && !owner && is_same_owner)
        return blocker_from_missing_owner(process, &lock->call, found.owner);
    bool always_has_owner =
        lock->language.kind || lock->shape == FUTEX_MUTEX || lock->shape == FUTEX_STREAM;
    return (Blocker){.link = found.owner || always_has_owner ? LINK_CHANGING : LINK_UNKNOWN};
}

static Lock *resolve_lock(const Target *target, const Wait *wait)
{
    void *address = GSIZE_TO_POINTER(wait->language.owner ?: wait->call.arguments[0]);
    Lock *lock = g_hash_table_lookup(locks_of(wait->thread->process)->by_address, address);
    if (!lock) {
        lock = g_new0(Lock, 1);
        g_hash_table_insert(locks_of(wait->thread->process)->by_address, address, lock);
    }
    if (lock->resolved_at != target->serial) {
        lock->resolved_at = target->serial;
        lock->call = wait->call;
        lock->language = wait->language;
        lock->blocker = read_holder(target, wait, lock);
    }
    return lock;
}

bool locks_resolve(const Target *target, const Wait *wait, Blocker *blocker)
{
    const Call *call = &wait->call;
    if (wait->language.kind) {
        *blocker = resolve_lock(target, wait)->blocker;
        return true;
    }
    const Lock *lock = futex_may_be_lock(call) ? resolve_lock(target, wait) : NULL;
    const Thread *joined = process_find_thread(wait->thread->process, futex_joined_tid(call));
    FutexShape shape = FUTEX_PLAIN;
    bool was_linked = blocker->link;
    *blocker = (Blocker){0};
    if (lock && (lock->shape != FUTEX_PLAIN || !joined)) {
        shape = lock->has_live_owner ? lock->shape : FUTEX_PLAIN;
        *blocker = lock->blocker;
    } else if (joined && joined != wait->thread) {
        shape = FUTEX_JOIN;
        *blocker = blocker_from_thread(joined);
    }
    if (wait->thread->snapshot)
        wait->thread->snapshot->futex = shape;
    else if (shape == FUTEX_JOIN && !was_linked) /* the joined thread was listed a pause late */
        wait->thread->hints->read_again = true;
    return shape == FUTEX_JOIN || (lock && lock->shape != FUTEX_PLAIN) ||
           target->now_ns - wait->since_ns < OWNERLESS_NS;
}

static int compare_by_recency(const void *a, const void *b)
{
    uint64_t first = (*(Lock *const *)a)->resolved_at;
    uint64_t second = (*(Lock *const *)b)->resolved_at;
    return (first < second) - (first > second);
}

static void choose_watched(const Target *target, const Process *process)
{
    GHashTableIter locks;
    void *each;
    g_ptr_array_set_size(locks_of(process)->watched, 0);
    locks_of(process)->are_shared = false;
    g_hash_table_iter_init(&locks, locks_of(process)->by_address);
    while (g_hash_table_iter_next(&locks, NULL, &each)) {
        const Lock *lock = each;
        locks_of(process)->are_shared |= lock->is_held_elsewhere;
        if (target->serial - lock->resolved_at > REMEMBERED_PAUSES)
            g_hash_table_iter_remove(&locks);
        else if ((lock->has_live_owner || lock->language.kind) && lock->shape != FUTEX_JOIN)
            g_ptr_array_add(locks_of(process)->watched, each);
    }
    if (locks_of(process)->watched->len > MAX_WATCHED) {
        g_ptr_array_sort(locks_of(process)->watched, compare_by_recency);
        g_ptr_array_set_size(locks_of(process)->watched, MAX_WATCHED);
    }
}

void locks_end_pause(const Target *target)
{
    *any_shared_in(target) = false;
    for (guint i = 0; i < target->processes->len; i++) {
        choose_watched(target, target->processes->pdata[i]);
        *any_shared_in(target) |= locks_of(target->processes->pdata[i])->are_shared;
    }
}
