#include "sampler/runtimes/python/threads.h"

#include "sampler/runtimes/runtime.h"

enum {
    MAX_STATES = 1 << 15
};

struct Threads {
    uint64_t runtime;
    GHashTable *states; /* by tid: where one was seen, which spares each thread its own search */
};

/* A place in the list of each interpreter's list of states. Other threads may be changing them. */
typedef struct {
    uint64_t interpreter;
    uint64_t state;
    unsigned steps;
    bool is_broken;
} Search;

Threads *threads_new(uint64_t runtime)
{
    Threads *threads = g_new(Threads, 1);
    *threads = (Threads){runtime, g_hash_table_new(NULL, NULL)};
    return threads;
}

void threads_free(Threads *threads)
{
    g_hash_table_unref(threads->states);
    g_free(threads);
}

/* libc's record is right after a fork too, which the state's own copy of the id may not be. */
int state_read_tid(const Heap *heap, uint64_t state)
{
    const PythonOffsets *at = heap->at;
    return runtime_read_thread_id(heap->memory, heap_word(heap, state + at->thread_record))
               ?: at->thread_tid ? excerpt_int(heap->memory, state + at->thread_tid)
                                 : 0;
}

uint64_t state_read_frame(const Heap *heap, uint64_t state)
{
    const PythonOffsets *at = heap->at;
    uint64_t frame =
        at->thread_entry
            ? heap_word(heap, heap_word(heap, state + at->thread_entry) + at->entry_frame)
            : heap_word(heap, state + at->thread_frame);
    /* From 3.15 on, a state always has a last frame, without code. */
    return heap->layout->minor >= 15 && !heap_word(heap, frame + at->frame_previous) ? 0 : frame;
}

uint64_t threads_first_interpreter(const Threads *threads, const Heap *heap)
{
    return heap_word(heap, threads->runtime + heap->at->runtime_interpreters);
}

static bool search_next(Search *search, const Heap *heap)
{
    const PythonOffsets *at = heap->at;
    while (search->interpreter && !(search->is_broken |= ++search->steps > MAX_STATES)) {
        search->state =
            heap_word(heap, search->state ? search->state + at->thread_next
                                          : search->interpreter + at->interpreter_threads);
        if (search->state) {
            search->is_broken =
                heap_word(heap, search->state + at->thread_interpreter) != search->interpreter;
            return !search->is_broken;
        }
        search->interpreter = heap_word(heap, search->interpreter + at->interpreter_next);
    }
    return false;
}

uint64_t threads_recall_state(const Threads *threads, int tid)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(threads->states, GINT_TO_POINTER(tid)));
}

bool threads_found_any(const Threads *threads)
{
    return g_hash_table_size(threads->states);
}

bool threads_find_states(Threads *threads, const Heap *heap, int tid, GArray *states)
{
    Search search = {.interpreter = threads_first_interpreter(threads, heap)};
    bool is_only = !heap_word(heap, search.interpreter + heap->at->interpreter_next);
    uint64_t known = threads_recall_state(threads, tid);
    if (is_only && known && state_read_tid(heap, known) == tid && state_read_frame(heap, known)) {
        g_array_append_val(states, known);
        return true;
    }
    if (g_hash_table_size(threads->states) > MAX_STATES)
        g_hash_table_remove_all(threads->states);
    while (!(is_only && states->len) && search_next(&search, heap)) {
        /* Until its thread starts, a state may have its creator's id. */
        int owner = state_read_frame(heap, search.state) ? state_read_tid(heap, search.state) : 0;
        if (owner && !(owner == tid && states->len))
            g_hash_table_insert(threads->states, GINT_TO_POINTER(owner),
                                GSIZE_TO_POINTER(search.state));
        if (owner == tid)
            g_array_append_val(states, search.state);
    }
    return !search.is_broken;
}

uint64_t threads_search(const Threads *threads, const Heap *heap, uint16_t offset, uint64_t value)
{
    Search search = {.interpreter = threads_first_interpreter(threads, heap)};
    while (search_next(&search, heap)) {
        if (heap_word(heap, search.state + offset) == value)
            return search.state;
    }
    return 0;
}
