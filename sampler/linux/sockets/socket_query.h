/* Puts a sock_diag question to the kernel, in a thread's network namespace. */
#pragma once

#include "sampler/snapshot/task.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const void *request; /* what follows the netlink header */
    size_t size;
    bool is_list; /* of all sockets that match, and not about one */
    void (*on_socket)(const void *message, size_t size, void *data);
    void *data;
} SocketQuery;

/* False if the kernel has no answer, or the namespace is another's and we are not root. */
bool socket_query_ask(Task task, const SocketQuery *query);
