/* Says what a socket is connected to, and whether the process opened the connection itself. */
#pragma once

#include "sampler/snapshot/snapshot.h"

typedef struct Sockets Sockets;

Sockets *sockets_new(void);
void sockets_free(Sockets *sockets);

/* Fills in the snapshot's `sockets`. One that has been closed since it was seen is unknown. False
 * if some were left unknown to save time, and a later call would do better. */
bool sockets_describe(Sockets *sockets, Snapshot *snapshot);
