/* Finds processes by name, as pidof does. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Appends their pids, as int. The name is the kernel's or the program file's; with a slash, it is
 * that file's path. It fails if there is none. */
bool lookup_processes(const char *name, GArray *pids, GError **error);
