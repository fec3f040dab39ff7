/* Finds processes by name, as pidof does, or by their cgroup. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Appends their pids, as int. The name is the kernel's or the program file's; with a slash, it is
 * that file's path. It fails if there is none. */
bool lookup_processes(const char *name, GArray *pids, GError **error);

/* The folder of a cgroup that is given as /proc/PID/cgroup or systemctl shows it, or as a folder.
 */
char *lookup_cgroup(const char *path, GError **error);

/* Appends the pids of that folder's processes, and of those in the groups below it. */
void lookup_members(const char *folder, GArray *pids);
