/* How objects nest: a file lies in its folders, and a client's connection is one of its host's.
 *
 * A group is named by what its members' names start with, and a star. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

static inline bool object_is_path(const char *name)
{
    return name && name[0] == '/';
}

/* The length of the stem of the next group around the first `length` bytes of `name`: 5 for
 * "/usr/lib", and then 1 for "/usr". A stem ends in its separator. 0 if there is no such group. */
size_t object_find_stem(const char *name, size_t length);

bool object_is_group(const char *name);

/* What follows `folder` and its slash in a path below that; otherwise, and for the root, `name`. */
const char *object_shorten(const char *name, const char *folder);

/* Newly allocated. */
char *object_name_group(const char *name, size_t stem);
