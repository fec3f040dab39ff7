/* Gives a path that a thread passed to a call the name that a descriptor of that file would have.
 */
#pragma once

#include "sampler/snapshot/task.h"

#include <stdbool.h>
#include <stdint.h>

/* The string at `address`, which may be empty; NULL if it cannot be read whole. */
char *path_read(Task task, uint64_t address);

/* Absolute, with links among its folders followed as far as the kernel has them cached. `base` is
 * where a relative path starts, as /proc shows it. NULL if that is needed and unknown. */
char *path_resolve(Task task, int inner_pid, const char *base, const char *path);

/* Whether the thread would find a regular file there. */
bool path_is_file(Task task, const char *path);
