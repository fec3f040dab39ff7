#include "sampler/runtimes/java/threads.h"

enum {
    MAX_THREADS = 1 << 17
};

int java_thread_read_id(const Jvm *jvm, uint64_t thread)
{
    return (int)jvm_get(jvm, jvm_get(jvm, thread, jvm->at->thread_os), jvm->at->os_id);
}

/* The newest come first. */
uint64_t java_threads_search(const Jvm *jvm, uint64_t likely,
                             bool (*is_wanted)(const Jvm *jvm, uint64_t thread, const void *data),
                             const void *data)
{
    const JavaFields *at = jvm->at;
    if (likely && is_wanted(jvm, likely, data))
        return likely;
    uint64_t list = jvm_get(jvm, 0, at->thread_list);
    uint64_t array = jvm_get(jvm, list, at->list_threads), thread = 0;
    for (uint64_t left = list ? MIN(jvm_get(jvm, list, at->list_length), MAX_THREADS) : MAX_THREADS;
         left--;) {
        thread = list ? excerpt_word(jvm->memory, array + left * sizeof thread)
                      : jvm_get(jvm, thread, thread ? at->next_thread : at->first_thread);
        if (!thread || is_wanted(jvm, thread, data))
            return thread;
    }
    return 0;
}

/* All those before one that is known are known too. */
static bool note_until_known(const Jvm *jvm, uint64_t thread, const void *by_tid)
{
    void *tid = GINT_TO_POINTER(java_thread_read_id(jvm, thread));
    bool is_known = g_hash_table_lookup((GHashTable *)by_tid, tid) == GSIZE_TO_POINTER(thread);
    g_hash_table_insert((GHashTable *)by_tid, tid, GSIZE_TO_POINTER(thread));
    return is_known;
}

void java_threads_learn(JavaThreads *threads, const Jvm *jvm, int tid)
{
    if (g_hash_table_contains(threads, GINT_TO_POINTER(tid)))
        return;
    if (g_hash_table_size(threads) >= MAX_THREADS)
        g_hash_table_remove_all(threads);
    java_threads_search(jvm, 0, note_until_known, threads);
}

uint64_t java_threads_find(JavaThreads *threads, const Jvm *jvm, int tid)
{
    uint64_t thread = GPOINTER_TO_SIZE(g_hash_table_lookup(threads, GINT_TO_POINTER(tid)));
    if (!thread || java_thread_read_id(jvm, thread) == tid)
        return thread;
    g_hash_table_remove(threads, GINT_TO_POINTER(tid));
    return 0;
}
