/* Reads what a process's file descriptors are. */
#pragma once

#include "sampler/linux/procfs.h"
#include "sampler/snapshot/descriptor.h"

Descriptor descriptor_read(Task task, int fd);

/* From its link in /proc alone, which it takes. Whatever has a path then counts as a file. */
Descriptor descriptor_from_link(int fd, char *path);

/* Fills in how it was opened. */
void descriptor_read_mode(Task task, Descriptor *descriptor);

/* The bytes that a read waits for: a raw terminal's VMIN, and otherwise 1. With VTIME it
 * `is_timed`, and ends sooner if they are slow to come. */
unsigned descriptor_least_read(Task task, const Descriptor *descriptor, bool *is_timed);

/* The process whose lock on a file would keep out one of `type`, F_RDLCK or F_WRLCK, on that range.
 * -1 if there is none, and 0 if it has no pid that we can see. */
int descriptor_find_locker(Task task, const Descriptor *file, short type, int64_t first,
                           int64_t length);

typedef enum {
    PROTOCOL_NONE, /* not a socket */
    PROTOCOL_TCP,
    PROTOCOL_UNIX_STREAM,
    PROTOCOL_OTHER
} Protocol;

Protocol descriptor_read_protocol(Task task, const Descriptor *descriptor);

/* The kernel's, such as "TCPv6" or "UNIX-STREAM"; "" if the socket has been closed. */
char *descriptor_read_protocol_name(Task task, const Descriptor *descriptor);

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
