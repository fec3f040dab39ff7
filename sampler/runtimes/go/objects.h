/* Finds what a parked goroutine waits on. Some word of a frame points to it, and the object proves
 * itself by pointing back. */
#pragma once

#include "sampler/runtimes/go/record.h"

typedef struct {
    const GoLayout *layout;
    Excerpt *memory;
    const GoRecord *record;
    const uint64_t *words;
    size_t count;
    guint *likely; /* the word to try first; set to the one that was right */
} GoSearch;

/* Its address, or 0. */
uint64_t go_find_semaphore(const GoSearch *search);

/* These two give a descriptor, or -1. */
int go_find_polled(const GoSearch *search, bool *is_writing);

/* net/http's client waits in a select, while another goroutine reads the connection. */
int go_find_requested(const GoSearch *search);
