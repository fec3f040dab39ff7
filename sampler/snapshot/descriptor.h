/* What one of a process's file descriptors is. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    DESCRIPTOR_CLOSED,
    DESCRIPTOR_FILE, /* or a folder, or a block device */
    DESCRIPTOR_PIPE,
    DESCRIPTOR_SOCKET,
    DESCRIPTOR_TTY,
    DESCRIPTOR_ENDLESS, /* /dev/zero, /dev/urandom and the like: reading has no effect on them */
    DESCRIPTOR_DEVICE,
    DESCRIPTOR_EVENT, /* eventfd, timerfd, epoll and other anonymous inodes */
} DescriptorType;

typedef struct {
    int fd;
    DescriptorType type;
    uint64_t device;
    uint64_t inode; /* 0, with no path, if the number may have come to mean another file */
    uint64_t size;  /* of a file */
    char *path;     /* as the link in /proc has it */
    bool writing;   /* in a wait: for room to write. In a table: opened for writing. */
    bool reading;
    bool blocking;   /* in a table only */
    bool knows_peer; /* this and the next two are the pause thread's alone; see peers.c */
    bool is_pair;
    uint64_t peer;
} Descriptor;

/* An array that frees its descriptors' paths. */
GArray *descriptors_new(void);

static inline bool descriptor_is_stream(const Descriptor *descriptor)
{
    return descriptor->type == DESCRIPTOR_PIPE || descriptor->type == DESCRIPTOR_SOCKET ||
           descriptor->type == DESCRIPTOR_TTY;
}

void descriptor_clear(Descriptor *descriptor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Descriptor, descriptor_clear)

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
    uint64_t peer; /* the inode of a Unix socket's other end, or 0 */
} SocketInfo;

/* Inodes at the far end of a connection within this machine. */
typedef struct {
    uint64_t accepted; /* 0 while it waits in the listener's queue */
    uint64_t listener; /* 0 if it is unknown */
} FarEnd;
