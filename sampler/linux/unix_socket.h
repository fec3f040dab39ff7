/* Asks the kernel about one Unix socket in our network namespace. /proc does not show peers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t peer; /* the inode of the other end, or 0 */
    bool is_stream;
    bool listening;
    bool connected; /* with no peer: the listener has not accepted it yet */
    char name[110]; /* "" if it has none; "@…" if it is abstract */
} UnixSocket;

bool unix_socket_read(uint64_t inode, UnixSocket *socket);
