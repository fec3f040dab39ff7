/* The addresses of TCP and UDP sockets. The kernel finds one by its inode only by listing all. */
#pragma once

#include "sampler/snapshot/descriptor.h"
#include "sampler/snapshot/task.h"

#include <linux/inet_diag.h>

typedef struct InternetSockets InternetSockets;

/* Those of one protocol, in the thread's network namespace. */
InternetSockets *internet_sockets_read(Task task, bool is_tcp, bool is_version_6);
void internet_sockets_free(InternetSockets *sockets);

/* A connection's two addresses, as the kernel takes them in a query. */
typedef struct {
    uint8_t family; /* 0 unless it is TCP */
    struct inet_diag_sockid id;
} Endpoints;

/* Zeros if the other end is on another machine, or in another namespace. */
FarEnd internet_sockets_find_far_end(Task task, const Endpoints *endpoints);

/* False if it is not among them. The name is the caller's to free. */
bool internet_sockets_describe(const InternetSockets *sockets, uint64_t inode, SocketInfo *info,
                               Endpoints *endpoints);
