/* The selected part of the timeline, sorted out by thread. */
#pragma once

#include "report/analysis/selection.h"

/* A thread stayed in one sample. Unlike a Span, it does not end where the thread merely woke. */
typedef struct {
    const Entry *entry;
    int64_t start_ns;
    int64_t end_ns;
    uint32_t first_pause;
    uint32_t pause_count;
} Stay;

typedef struct {
    uint32_t thread;
    GArray *stays; /* of Stay, in order; never empty */
} Lane;

/* Of Lane, in the order in which the threads were found. */
GArray *lanes_new(const Selection *selection, bool ranked_only);
