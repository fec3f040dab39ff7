/* Holds the stream back for a second or two, and gives each change the weight that the kernel's
 * counters call for. Strata are whole seconds, so a pause has the same weight in any selection. */
#pragma once

#include "profile/catalog.h"
#include "profile/event.h"

/* It applies to the change's own pause. A thread that stays as it is counts in full after that. */
typedef struct {
    uint32_t factor;  /* WEIGHT_ONE is 1; 0 if the sample was not weighed */
    bool is_doubtful; /* a short wait of a thread whose samples were biased */
    bool is_lent;     /* what it loses is running time that no pause saw */
} Weight;

enum {
    WEIGHT_ONE = 1 << 16
};

/* `weights` are beside the pause's changes. */
typedef void (*WeighedFunc)(const Pause *pause, const Weight *weights, void *data);

typedef struct Weigher Weigher;

Weigher *weigher_new(const Catalog *catalog, WeighedFunc on_pause, void *data);
void weigher_free(Weigher *weigher);

void weigher_add_pause(Weigher *weigher, const Pause *pause);

/* Ends the stratum early, and hands on all that was held back. */
void weigher_flush(Weigher *weigher);
