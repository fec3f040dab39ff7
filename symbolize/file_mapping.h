/* Maps files read-only, holding no descriptor, and survives their truncation.
 *
 * The first mapping installs a SIGBUS handler, so threads that read one must not block SIGBUS.
 * Bytes that were cut off read as zeros; any other SIGBUS goes to the previous handler. */
#pragma once

#include <glib.h>

/* NULL unless `fd` is a regular file that is not empty. */
GBytes *file_mapping_new(int fd);

/* Opens `path` as seen from `root` (NULL for our own), or gives -1. Anything but a regular file
 * is left unopened, since opening a FIFO blocks and opening a device may act on it. */
int file_open_regular(const char *root, const char *path);

/* Extends the protection to a mapping that a library made, until the guard is freed. */
typedef struct MappingGuard MappingGuard;
MappingGuard *mapping_guard_new(const void *start, size_t size);
void mapping_guard_free(MappingGuard *guard);
