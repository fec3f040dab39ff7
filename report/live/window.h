/* The latest pauses, and what each thread was doing before them. Older pauses are forgotten. */
#pragma once

#include "profile/profile.h"

typedef struct Window Window;

/* Where pauses would take more than `most_bytes`, it holds less than `length_ns`. */
Window *window_new(int64_t length_ns, size_t most_bytes);
void window_free(Window *window);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Window, window_free)

/* Copies the pause. */
void window_add_pause(Window *window, const Pause *pause);

/* A new profile of the pauses that it holds. */
Profile *window_fold(const Window *window, Catalog *catalog, const ProfileOptions *options);
