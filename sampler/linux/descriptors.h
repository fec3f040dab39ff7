/* What a process's file descriptors are. */
#pragma once

#include "sampler/linux/procfs.h"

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
    uint64_t inode;
    uint64_t size; /* of a file */
    char *path;    /* as the link in /proc has it */
    bool writing;  /* in a wait: for room to write. In a table: opened for writing. */
    bool reading;
    bool blocking;   /* in a table only */
    bool knows_peer; /* this and the next are the pause thread's alone; see peers.c */
    uint64_t peer;
} Descriptor;

/* An array that frees its descriptors' paths. */
GArray *descriptors_new(void);

Descriptor descriptor_read(Task task, int fd);
static inline bool descriptor_is_stream(const Descriptor *descriptor)
{
    return descriptor->type == DESCRIPTOR_PIPE || descriptor->type == DESCRIPTOR_SOCKET ||
           descriptor->type == DESCRIPTOR_TTY;
}

void descriptor_clear(Descriptor *descriptor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Descriptor, descriptor_clear)

/* Fills in how it was opened. */
void descriptor_read_mode(Task task, Descriptor *descriptor);

/* The bytes that a read waits for: a raw terminal's VMIN, and otherwise 1. With VTIME it
 * `is_timed`, and ends sooner if they are slow to come. */
unsigned descriptor_least_read(Task task, const Descriptor *descriptor, bool *is_timed);

typedef enum {
    PROTOCOL_NONE, /* not a socket */
    PROTOCOL_TCP,
    PROTOCOL_UNIX_STREAM,
    PROTOCOL_OTHER
} Protocol;

Protocol descriptor_read_protocol(Task task, const Descriptor *descriptor);

/* The start of /proc/PID/fdinfo/FD. */
bool descriptor_read_info(Task task, int fd, char *text, size_t size);

/* A process's descriptors with their modes, read again only as often as that is cheap. */
typedef struct {
    GArray *descriptors;
    int64_t next_read_ns;
    int slowdown;
    bool outdated; /* the process has run since */
    bool partial;  /* it has more than were read */
} DescriptorTable;

void descriptor_table_update(DescriptorTable *table, Task task);
void descriptor_table_clear(DescriptorTable *table);
