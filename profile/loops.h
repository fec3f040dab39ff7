/* Follows each event loop from pause to pause, and measures its absences from its wait. Its memory
 * follows the functions that the loops have been in, not the duration. */
#pragma once

#include "profile/catalog.h"
#include "profile/event.h"

typedef struct Loops Loops;

Loops *loops_new(const Catalog *catalog);
void loops_free(Loops *loops);

void loops_add_pause(Loops *loops, const Pause *pause);

/* The threads so far have all gone. */
void loops_end_run(Loops *loops);

/* Drops the stalls that had ended by then, and those yet to be found that did. */
void loops_forget_until(Loops *loops, int64_t time_ns);

/* Of Stall, longest first, with those of world_stops.h. */
GArray *loops_list_stalls(const Loops *loops);
