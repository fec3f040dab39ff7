/* The file systems that a thread has mounted. */
#pragma once

#include "sampler/snapshot/task.h"

#include <glib.h>
#include <stdint.h>

typedef struct {
    int id;
    uint64_t device; /* the file system's own. On btrfs and overlayfs, stat() gives others. */
    char *root;      /* the part of it that is mounted */
    char *point;
    char *type;
    char *options; /* the file system's */
} Mount;

/* Of Mount; empty if they cannot be read. */
GArray *mounts_read(Task task);
