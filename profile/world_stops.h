/* Measures the stretches for which a runtime holds a whole process up, as for a collection. */
#pragma once

#include "profile/catalog.h"
#include "profile/event.h"

/* From a process's id to the Stall of one of its threads, which speaks for the rest. */
typedef GHashTable WorldStops;

WorldStops *world_stops_new(void);

/* Appends to `stalls` those that have ended. */
void world_stops_add_pause(WorldStops *stops, const Catalog *catalog, const Pause *pause,
                           GArray *stalls);

void world_stops_list_open(WorldStops *stops, GArray *stalls);
