/* Asks the kernel about a thread's Unix sockets. /proc does not show peers. */
#pragma once

#include "sampler/snapshot/descriptor.h"
#include "sampler/snapshot/task.h"

typedef struct {
    uint64_t peer; /* the inode of the other end, or 0 */
    bool is_stream;
    bool listening;
    bool connected; /* with no peer: the listener has not accepted it yet */
    char name[110]; /* "" if it has none; "@…" if it is abstract */
} UnixSocket;

bool unix_socket_read(Task task, uint64_t inode, UnixSocket *socket);

/* `peer` is NULL where that is not known. The name is the caller's to free. */
SocketInfo unix_socket_describe(Task task, const UnixSocket *own, const UnixSocket *peer);

/* From /proc, for a namespace in which the kernel cannot be asked. */
bool unix_socket_read_listed(Task task, uint64_t inode, UnixSocket *socket);

/* The listener is given only while the connection is in its queue. */
FarEnd unix_socket_find_far_end(Task task, uint64_t inode);
