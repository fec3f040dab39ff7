/* Says what a socket is connected to, and whether the process opened the connection itself. */
#pragma once

#include "sampler/snapshot/snapshot.h"

typedef struct Sockets Sockets;

Sockets *sockets_new(void);
void sockets_free(Sockets *sockets);

/* Fills in the snapshot's `sockets`. One that has been closed since it was seen is unknown. False
 * if some were left unknown to save time, and a later call would do better. */
bool sockets_describe(Sockets *sockets, Snapshot *snapshot);

/* For a connection that has been described. It asks the kernel each time. */
FarEnd sockets_find_far_end(const Sockets *sockets, Task task, uint64_t inode);
