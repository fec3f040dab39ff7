/* Where one thread has been seen in system calls, so that a torn reading can join its site.
 *
 * A wait that ends while it is read leaves a copy that is part old and part new, but the right
 * stack pointer and address. Those fix the stack, unless two chains of calls have the same size. */
#pragma once

#include "sampler/snapshot/snapshot.h"

typedef struct Sightings Sightings;

Sightings *sightings_new(void);
void sightings_free(Sightings *sightings);

void sightings_add(Sightings *sightings, const Snapshot *whole, uint32_t stack);

/* The only stack that it can have had, or 0. */
uint32_t sightings_claim(Sightings *sightings, const Snapshot *torn);
