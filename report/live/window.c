#include "report/live/window.h"

struct Window {
    int64_t length_ns;
    size_t most_bytes;
    size_t bytes;
    GQueue pauses;      /* of Pause, oldest first */
    GHashTable *before; /* thread id -> its last Change before the oldest pause */
};

Window *window_new(int64_t length_ns, size_t most_bytes)
{
    Window *window = g_new0(Window, 1);
    window->length_ns = length_ns;
    window->most_bytes = most_bytes;
    window->before = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return window;
}

static size_t pause_size(const Pause *pause)
{
    return sizeof(GList) + sizeof *pause + pause->change_count * sizeof(Change) +
           pause->usage_count * sizeof(Usage) + pause->stop_count * sizeof(uint32_t);
}

void window_free(Window *window)
{
    g_queue_clear_full(&window->pauses, pause_free);
    g_hash_table_unref(window->before);
    g_free(window);
}

static void forget_oldest(Window *window)
{
    Pause *pause = g_queue_pop_head(&window->pauses);
    for (uint32_t i = 0; i < pause->change_count; i++) {
        const Change *change = &pause->changes[i];
        void *thread = GUINT_TO_POINTER(change->thread);
        if (change->sample)
            g_hash_table_insert(window->before, thread, g_memdup2(change, sizeof *change));
        else
            g_hash_table_remove(window->before, thread);
    }
    window->bytes -= pause_size(pause);
    pause_free(pause);
}

static const Pause *oldest(const Window *window)
{
    return window->pauses.head->data;
}

void window_add_pause(Window *window, const Pause *pause)
{
    g_queue_push_tail(&window->pauses, pause_copy(pause));
    window->bytes += pause_size(pause);
    while (window->pauses.length > 1 &&
           (window->bytes > window->most_bytes ||
            oldest(window)->time_ns <= pause->time_ns - window->length_ns))
        forget_oldest(window);
}

Profile *window_fold(const Window *window, Catalog *catalog, const ProfileOptions *options)
{
    Profile *profile = profile_new(catalog, options);
    g_autoptr(GArray) changes = g_array_new(false, false, sizeof(Change));
    GHashTableIter each;
    void *change;
    for (g_hash_table_iter_init(&each, window->before);
         g_hash_table_iter_next(&each, NULL, &change);)
        g_array_append_vals(changes, change, 1);

    /* Dated before the profile starts, it sets each thread's state and is not counted. */
    Pause before = {.time_ns = options->from_ns - 1,
                    .changes = (const Change *)changes->data,
                    .change_count = changes->len};
    profile_add_pause(profile, &before);
    for (const GList *link = window->pauses.head; link; link = link->next)
        profile_add_pause(profile, link->data);
    profile_settle(profile);
    return profile;
}
