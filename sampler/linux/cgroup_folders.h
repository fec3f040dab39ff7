/* Finds a thread's cgroup among the mounted ones, in either version and from any namespace. */
#pragma once

#include "sampler/snapshot/task.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *root; /* of the thread, if the folder is one of its mounts; otherwise NULL */
    char *path;
} CgroupFolder;

/* `groups` is the text of the thread's "cgroup" file. Gives, as CgroupFolder, its groups in version
 * 2 and in version 1's `controller`, each followed by those above it. Ours come before its own. */
GArray *cgroup_folders_find(Task task, const char *groups, const char *controller);

/* The start of one of the group's files. False if it has none of that name. */
bool cgroup_folder_read(const CgroupFolder *folder, const char *name, char *text, size_t size);
