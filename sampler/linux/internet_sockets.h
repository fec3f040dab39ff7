/* The addresses of TCP and UDP sockets. The kernel finds one by its inode only by listing all. */
#pragma once

#include "sampler/snapshot/descriptor.h"
#include "sampler/snapshot/task.h"

typedef struct InternetSockets InternetSockets;

/* Those of one protocol, in the thread's network namespace. */
InternetSockets *internet_sockets_read(Task task, bool is_tcp, bool is_version_6);
void internet_sockets_free(InternetSockets *sockets);

/* False if it is not among them. The name is the caller's to free. */
bool internet_sockets_describe(const InternetSockets *sockets, uint64_t inode, SocketInfo *info);
