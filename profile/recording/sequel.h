/* Joins the files of one long run, which %t in --save has cut into pieces, as they are read. */
#pragma once

#include "profile/catalog.h"
#include "profile/event.h"

/* All zeros before the first file. */
typedef struct {
    uint32_t run;     /* the latest */
    int64_t series;   /* of the latest file */
    int64_t shift_ns; /* from that file's times to its run's */
    int64_t end_ns;
    GHashTable *live;     /* threads that have a sample */
    GHashTable *leftover; /* by tid: those of the file before, until this one's first pause */
} Sequel;

void sequel_clear(Sequel *sequel);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sequel, sequel_clear)

/* As catalog_add(), but a run, process or thread that goes on from the last file keeps its id. */
uint32_t sequel_add(Sequel *sequel, Catalog *catalog, CatalogTable table, CatalogEntry *entry);

/* Shifts the pause, and adds to its `changes` the threads that have gone between the files. False
 * if it is no later than the last. */
bool sequel_add_pause(Sequel *sequel, Pause *pause, GArray *changes);
