/* Says what a socket is connected to, and whether the process opened the connection itself. */
#pragma once

#include "sampler/linux/procfs.h"

typedef enum {
    SOCKET_UNKNOWN,
    SOCKET_LISTENING, /* or bound, and waiting for datagrams */
    SOCKET_ACCEPTED,
    SOCKET_OPENED,
    SOCKET_PAIR,
} SocketRole;

typedef struct {
    SocketRole role;
    char *name;
} SocketInfo;

typedef struct Sockets Sockets;

Sockets *sockets_new(void);
void sockets_free(Sockets *sockets);

/* Valid until the next call. A socket that was closed before it could be looked up is unknown. */
const SocketInfo *sockets_find(Sockets *sockets, Task task, uint64_t inode);
