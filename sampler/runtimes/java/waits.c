#include "sampler/runtimes/java/waits.h"

#include "sampler/runtimes/java/threads.h"
#include "sampler/runtimes/runtime.h"

#include <linux/futex.h>

#define THREAD "java.lang.Thread"
#define OWNABLE "java.util.concurrent.locks.AbstractOwnableSynchronizer"

enum {
    MAX_REMEMBERED = 4096,
    ANONYMOUS_OWNER = 1, /* the object is on its owner's stack of locks */
    MAX_LOCK_STACK = 8,
    FIRST_LOCK_ID = 8,
    STATE_BLOCKED = 10
};

/* One of java.util.concurrent's. It moves, and is then found again through a thread that waits. */
typedef struct {
    uint64_t object;
    uint64_t epoch;
    uint64_t class;
    int owner;
    bool may_have_readers;
} Lock;

struct JavaWaits {
    Objects *objects;
    int vm_tid;
    GHashTable *locks;   /* by an id that stands in for an address */
    GHashTable *awaited; /* JavaThread -> the id of its lock */
    GHashTable
        *holders; /* a monitor's owner, as it records it -> the JavaThread that it last was */
    uint64_t last_id;
};

JavaWaits *java_waits_new(Objects *objects)
{
    JavaWaits waits = {objects, .locks = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                       .awaited = g_hash_table_new(NULL, NULL),
                       .holders = g_hash_table_new(NULL, NULL), .last_id = FIRST_LOCK_ID};
    return g_memdup2(&waits, sizeof waits);
}

void java_waits_free(JavaWaits *waits)
{
    g_hash_table_unref(waits->locks);
    g_hash_table_unref(waits->awaited);
    g_hash_table_unref(waits->holders);
    g_free(waits);
}

void java_waits_note_vm_thread(JavaWaits *waits, int tid)
{
    waits->vm_tid = tid;
}

void java_waits_forget(JavaWaits *waits, uint64_t thread)
{
    g_hash_table_remove(waits->awaited, GSIZE_TO_POINTER(thread));
}

/* ---- Monitors ---- */

static uint64_t read_monitor_object(const JavaWaits *waits, const Jvm *jvm, uint64_t monitor)
{
    return objects_read_root(waits->objects, jvm, monitor + jvm->at->monitor_object.at,
                             jvm->layout->version >= 16);
}

/* Interned; NULL if it cannot be read. */
static const char *name_class(const JavaWaits *waits, const Jvm *jvm, uint64_t object)
{
    g_autoptr(GString) name = g_string_new(NULL);
    if (!jvm_read_class_name(jvm, objects_read_class(waits->objects, jvm, object), name))
        return NULL;
    /* What a static method locks. */
    uint64_t mirrored =
        g_str_equal(name->str, "java.lang.Class")
            ? excerpt_word(jvm->memory, object + jvm_get(jvm, 0, jvm->at->mirrored_class))
            : 0;
    if (mirrored && jvm_read_class_name(jvm, mirrored, g_string_truncate(name, 0)))
        g_string_append(name, ".class");
    return g_intern_string(name->str);
}

typedef struct {
    uint64_t owner;
    uint64_t object;
} Holding;

static bool has_on_lock_stack(const Jvm *jvm, uint64_t thread, const Holding *holding)
{
    const JavaFields *at = jvm->at;
    uint64_t stack = thread + at->thread_lock_stack.at, slot = stack + at->lock_stack_base.at;
    uint64_t top = thread + jvm_get(jvm, stack, at->lock_stack_top);
    for (int i = 0; i < MAX_LOCK_STACK && slot < top; i++, slot += sizeof slot) {
        if (excerpt_word(jvm->memory, slot) == holding->object)
            return true;
    }
    return false;
}

/* A monitor has its owner's id, its JavaThread, or an address in its stack. */
static bool holds(const Jvm *jvm, uint64_t thread, const void *data)
{
    const Holding *holding = data;
    const JavaFields *at = jvm->at;
    if (holding->owner == ANONYMOUS_OWNER)
        return has_on_lock_stack(jvm, thread, holding);
    return holding->owner == thread ||
           holding->owner == jvm_get(jvm, thread, at->thread_owner_id) ||
           jvm_get(jvm, thread, at->thread_stack_base) - holding->owner <
               jvm_get(jvm, thread, at->thread_stack_size);
}

static int find_monitor_owner(JavaWaits *waits, const Jvm *jvm, uint64_t monitor)
{
    Holding holding = {.owner = jvm_get(jvm, monitor, jvm->at->monitor_owner)};
    if (holding.owner == ANONYMOUS_OWNER)
        holding.owner = jvm_get(jvm, monitor, jvm->at->monitor_stack_locker) ?: holding.owner;
    if (holding.owner == ANONYMOUS_OWNER)
        holding.object = read_monitor_object(waits, jvm, monitor);
    if (!holding.owner)
        return 0;
    void *key = GSIZE_TO_POINTER(holding.owner == ANONYMOUS_OWNER ? monitor : holding.owner);
    uint64_t thread = java_threads_search(
        jvm, GPOINTER_TO_SIZE(g_hash_table_lookup(waits->holders, key)), holds, &holding);
    if (g_hash_table_size(waits->holders) >= MAX_REMEMBERED)
        g_hash_table_remove_all(waits->holders);
    g_hash_table_insert(waits->holders, key, GSIZE_TO_POINTER(thread));
    return java_thread_read_id(jvm, thread) ?: OWNER_UNKNOWN;
}

/* Its JavaThread, if the object is a thread that is alive. */
static uint64_t read_thread_of(const JavaWaits *waits, const Jvm *jvm, uint64_t object)
{
    return excerpt_word(jvm->memory,
                        objects_find_field(waits->objects, jvm, object, THREAD, "eetop"));
}

static LanguageWait identify_monitor(const JavaWaits *waits, const Jvm *jvm, uint64_t monitor,
                                     bool is_entering)
{
    uint64_t object = read_monitor_object(waits, jvm, monitor);
    const char *name = name_class(waits, jvm, object) ?: "of a Java object";
    /* One of those that wait to enter does so with a timeout, and then waits again. */
    if (is_entering)
        return (LanguageWait){KIND_MONITOR, CLASS_LOCK, .name = name, .owner = monitor,
                              .is_endless = true};
    uint64_t joined = read_thread_of(waits, jvm, object);
    return joined ? (LanguageWait){KIND_THREAD, CLASS_JOIN, .owner = joined}
                  : (LanguageWait){KIND_CONDVAR, CLASS_SYNC, .name = name};
}

/* ---- java.util.concurrent ---- */

static uint64_t read_blocker(const JavaWaits *waits, const Jvm *jvm, uint64_t thread)
{
    Field field = jvm->at->thread_object;
    uint64_t object = objects_read_root(waits->objects, jvm, thread + field.at, field.is_handle);
    return objects_follow(waits->objects, jvm,
                          objects_find_field(waits->objects, jvm, object, THREAD, "parkBlocker"));
}

/* Gives each lock that has a waiter its new address, and drops the rest. */
static void follow_locks(JavaWaits *waits, const Jvm *jvm, uint64_t epoch)
{
    GHashTableIter all;
    void *thread, *id, *each;
    g_hash_table_iter_init(&all, waits->awaited);
    while (g_hash_table_iter_next(&all, &thread, &id)) {
        Lock *lock = g_hash_table_lookup(waits->locks, id);
        uint64_t object =
            lock && lock->epoch != epoch ? read_blocker(waits, jvm, GPOINTER_TO_SIZE(thread)) : 0;
        if (object && objects_read_class(waits->objects, jvm, object) == lock->class) {
            lock->object = object;
            lock->epoch = epoch;
        }
    }
    g_hash_table_iter_init(&all, waits->locks);
    while (g_hash_table_iter_next(&all, NULL, &each)) {
        if (((const Lock *)each)->epoch != epoch)
            g_hash_table_iter_remove(&all);
    }
}

static uint64_t find_lock(JavaWaits *waits, const Jvm *jvm, Lock wanted)
{
    GHashTableIter all;
    void *id, *each;
    follow_locks(waits, jvm, wanted.epoch);
    g_hash_table_iter_init(&all, waits->locks);
    while (g_hash_table_iter_next(&all, &id, &each)) {
        if (((const Lock *)each)->object == wanted.object)
            return GPOINTER_TO_SIZE(id);
    }
    if (g_hash_table_size(waits->locks) >= MAX_REMEMBERED)
        return 0;
    g_hash_table_insert(waits->locks, GSIZE_TO_POINTER(++waits->last_id),
                        g_memdup2(&wanted, sizeof wanted));
    return waits->last_id;
}

static LanguageWait identify_parked(JavaWaits *waits, const Jvm *jvm, uint64_t thread,
                                    uint64_t epoch)
{
    static const struct {
        const char *prefix, *name;
        Kind kind;
    } types[] = {
        {"java.util.concurrent.locks.ReentrantLock$", "ReentrantLock", KIND_LOCK},
        {"java.util.concurrent.locks.ReentrantReadWriteLock$", "ReentrantReadWriteLock",
         KIND_RWLOCK},
    };
    uint64_t blocker = read_blocker(waits, jvm, thread);
    const char *class = name_class(waits, jvm, blocker);
    for (size_t i = 0; class && i < G_N_ELEMENTS(types); i++) {
        if (!g_str_has_prefix(class, types[i].prefix))
            continue;
        uint64_t id =
            find_lock(waits, jvm,
                      (Lock){blocker, epoch, objects_read_class(waits->objects, jvm, blocker),
                             .may_have_readers = types[i].kind == KIND_RWLOCK});
        g_hash_table_insert(waits->awaited, GSIZE_TO_POINTER(thread), GSIZE_TO_POINTER(id));
        return (LanguageWait){types[i].kind, CLASS_LOCK, .name = types[i].name, .owner = id};
    }
    return (LanguageWait){0};
}

/* While the world is stopped, a lock keeps the owner that it had. */
static int find_lock_owner(JavaWaits *waits, const Jvm *jvm, uint64_t id)
{
    uint64_t epoch = objects_read_epoch(jvm);
    Lock *lock = g_hash_table_lookup(waits->locks, GSIZE_TO_POINTER(id));
    if (lock && epoch && lock->epoch != epoch) {
        follow_locks(waits, jvm, epoch);
        lock = g_hash_table_lookup(waits->locks, GSIZE_TO_POINTER(id));
    }
    if (!lock || !epoch)
        return lock ? lock->owner : OWNER_UNKNOWN;
    uint64_t field = objects_find_field(waits->objects, jvm, objects_follow_move(jvm, lock->object),
                                        OWNABLE, "exclusiveOwnerThread");
    uint64_t owner = objects_follow(waits->objects, jvm, field);
    int tid = java_thread_read_id(jvm, read_thread_of(waits, jvm, owner));
    if (objects_read_epoch(jvm) == epoch)
        lock->owner = tid ?: owner || !field || lock->may_have_readers ? OWNER_UNKNOWN : 0;
    return lock->owner;
}

/* ---- Any wait ---- */

/* In a native method, it waits for reasons of its own. */
static bool is_in_native_method(const Snapshot *snapshot)
{
    const GArray *frames = snapshot->language.frames;
    return !frames || !frames->len || !g_array_index(frames, LanguageFrame, 0).line;
}

/* A bare futex, whose value is the safepoint's number, which is odd. */
static bool is_at_barrier(const Jvm *jvm, const Snapshot *snapshot, uint64_t thread)
{
    const uint64_t *arguments = snapshot->call.arguments;
    return (int)arguments[1] == FUTEX_WAIT_PRIVATE && (int)arguments[2] % 2 == 1 &&
           jvm_get(jvm, thread, jvm->at->thread_state) == STATE_BLOCKED;
}

LanguageWait java_waits_identify(JavaWaits *waits, const Jvm *jvm, const Snapshot *snapshot,
                                 uint64_t thread)
{
    uint64_t epoch = objects_read_epoch(jvm);
    uint64_t pending = jvm_get(jvm, thread, jvm->at->thread_pending);
    uint64_t waiting = jvm_get(jvm, thread, jvm->at->thread_waiting);
    if (!pending &&
        (is_at_barrier(jvm, snapshot, thread) || (!epoch && !is_in_native_method(snapshot))))
        /* A collection begins only once every thread has stopped. */
        return epoch ? (LanguageWait){KIND_SAFEPOINT, CLASS_LOCK, .name = "a safepoint", .owner = 1,
                                      .is_unsettled = true}
                     : (LanguageWait){KIND_GC, CLASS_LOCK, .name = "the garbage collector",
                                      .owner = 2};
    /* Object.wait() is native. Otherwise it waits for another thread's static initialiser. */
    if (waiting && !pending && !is_in_native_method(snapshot))
        return (LanguageWait){KIND_INITIALISER, CLASS_LOCK, .name = "of a class"};
    LanguageWait wait = {0};
    if (epoch)
        wait = pending || waiting ? identify_monitor(waits, jvm, pending ?: waiting, pending)
                                  : identify_parked(waits, jvm, thread, epoch);
    if (epoch && objects_read_epoch(jvm) == epoch)
        return wait;
    /* Its objects were on the move. Rules class it until it is read again. */
    java_waits_forget(waits, thread);
    return (LanguageWait){.is_unsettled = true};
}

int java_waits_find_owner(JavaWaits *waits, const Jvm *jvm, const LanguageWait *wait)
{
    switch (wait->kind) {
    case KIND_MONITOR:
        return find_monitor_owner(waits, jvm, wait->owner);
    case KIND_THREAD:
        return java_thread_read_id(jvm, wait->owner);
    case KIND_GC:
    case KIND_SAFEPOINT:
        return waits->vm_tid ?: OWNER_UNKNOWN;
    default:
        return find_lock_owner(waits, jvm, wait->owner);
    }
}
