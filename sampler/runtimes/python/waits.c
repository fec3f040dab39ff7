#include "sampler/runtimes/python/waits.h"

#include "sampler/runtimes/runtime.h"
#include "sampler/snapshot/futex_layout.h"

enum {
    WORD = sizeof(uint64_t),
    /* Between the wait and the evaluator lie a few small frames, which have saved the lock. */
    SEARCHED_STACK = 1024,
    MAX_HANDLE_SIZE = 48
};

/* In each of them the lock, or a pointer to it, is the first field. */
static const struct {
    const char *type;
    WaitClass wait_class;
    Kind kind;
} lock_types[] = {
    {"_thread.RLock", CLASS_LOCK, KIND_RLOCK},
    {"_thread.lock", CLASS_LOCK, KIND_LOCK},
    {"_queue.SimpleQueue", CLASS_SYNC, KIND_QUEUE},
};

static uint64_t find_gil(const Heap *heap, const Threads *threads, uint64_t runtime, uint64_t state)
{
    const PythonOffsets *at = heap->at;
    if (at->runtime_gil)
        return runtime + at->runtime_gil;
    /* Each interpreter may have its own. */
    uint64_t interpreter = state ? heap_word(heap, state + at->thread_interpreter)
                                 : threads_first_interpreter(threads, heap);
    return heap_word(heap, interpreter + at->interpreter_gil);
}

static LanguageWait join_of(uint64_t thread_record)
{
    return (LanguageWait){KIND_THREAD, CLASS_JOIN, .owner = thread_record};
}

/* Up to 3.12, join() waits on a lock that the thread's state refers to weakly. */
static uint64_t find_sentinel_owner(const Heap *heap, const Threads *threads, uint64_t lock)
{
    const PythonOffsets *at = heap->at;
    uint64_t reference = at->thread_sentinel ? heap_word(heap, lock + at->object_size + WORD) : 0;
    uint64_t state = reference ? threads_search(threads, heap, at->thread_sentinel, reference) : 0;
    return state ? heap_word(heap, state + at->thread_record) : 0;
}

static LanguageWait identify_object(const Heap *heap, const Threads *threads, uint64_t object)
{
    char type[TYPE_NAME_MAX];
    object_name_type(heap, object, type);
    for (size_t i = 0; i < G_N_ELEMENTS(lock_types); i++) {
        if (!g_str_equal(type, lock_types[i].type))
            continue;
        Kind kind = lock_types[i].kind;
        uint64_t joined = kind == KIND_LOCK ? find_sentinel_owner(heap, threads, object) : 0;
        uint64_t owner = kind == KIND_RLOCK ? object + heap->at->object_size + WORD : 0;
        return joined ? join_of(joined)
                      : (LanguageWait){kind, lock_types[i].wait_class, object, .owner = owner};
    }
    return (LanguageWait){0};
}

/* For a lock that is allocated apart from its object. */
static LanguageWait search_stack(const Heap *heap, const Threads *threads, const Snapshot *snapshot,
                                 uint64_t lock)
{
    uint64_t sp = snapshot->registers.values[REGISTER_SP], word;
    for (uint64_t at = sp; at < sp + SEARCHED_STACK && snapshot_read_word(snapshot, at, &word);
         at += WORD) {
        if (word % (2 * WORD) || word - snapshot->copies[0].start < snapshot->copies[0].size ||
            mappings_find_code(snapshot->mappings, word) ||
            heap_word(heap, word + heap->at->object_size) != lock)
            continue;
        LanguageWait wait = identify_object(heap, threads, word);
        if (wait.kind)
            return wait;
    }
    return (LanguageWait){0};
}

/* From 3.13 on, join() waits on a flag in a handle, after two copies of the thread's pthread_t. */
static uint64_t find_handle_owner(const Heap *heap, uint64_t flag)
{
    for (uint64_t at = flag / WORD * WORD - WORD; flag - at < MAX_HANDLE_SIZE; at -= WORD) {
        uint64_t record = heap_word(heap, at);
        if (record == heap_word(heap, at - WORD) && runtime_read_thread_id(heap->memory, record))
            return record;
    }
    return 0;
}

/* From 3.13 on, a thread sleeps on its own stack, just after the address that it waits for. */
static LanguageWait identify_parked(const Heap *heap, const Threads *threads,
                                    const Snapshot *snapshot, uint64_t state)
{
    uint64_t address;
    if (!snapshot_read_word(snapshot, snapshot->call.arguments[0] / WORD * WORD - WORD, &address))
        return (LanguageWait){0};
    if (state && address == state + heap->at->thread_attachment)
        return (LanguageWait){KIND_WORLD, CLASS_LOCK, .name = "the world to be restarted"};
    uint64_t joined = address % WORD ? find_handle_owner(heap, address) : 0;
    return joined ? join_of(joined)
                  : identify_object(heap, threads, address - heap->at->object_size);
}

LanguageWait waits_identify(const Heap *heap, const Threads *threads, uint64_t runtime,
                            const Snapshot *snapshot, int tid)
{
    uint64_t futex = snapshot->call.arguments[0], word;
    uint64_t state = threads_recall_state(threads, tid);
    uint64_t gil = find_gil(heap, threads, runtime, state);
    /* It is larger on arm64, but only after its last futex. */
    if (gil && futex - gil < heap->at->gil_size)
        return (LanguageWait){KIND_GIL, CLASS_LOCK, .name = "the GIL", .owner = gil};
    if (!snapshot->language.frames || futex_may_be_lock(&snapshot->call))
        return (LanguageWait){0};
    if (!snapshot_read_word(snapshot, futex, &word))
        return search_stack(heap, threads, snapshot, futex);
    return heap->layout->minor >= 13 ? identify_parked(heap, threads, snapshot, state)
                                     : (LanguageWait){0};
}

int waits_find_owner(const Heap *heap, const LanguageWait *wait)
{
    if (wait->kind != KIND_GIL)
        return runtime_read_thread_id(
            heap->memory, wait->kind == KIND_THREAD ? wait->owner : heap_word(heap, wait->owner));
    uint64_t holder = wait->owner + heap->at->gil_holder;
    bool is_locked = excerpt_int(heap->memory, holder + WORD) == 1;
    return is_locked ? state_read_tid(heap, heap_word(heap, holder)) : 0;
}
