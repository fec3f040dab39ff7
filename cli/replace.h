/* Gives an ordinary file new contents: all of them, or none. Its links, owner and mode stay. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* `fd` is open for writing on `path`, which has no symbolic link in it. Afterwards it may be
 * another descriptor. On failure errno says why. */
bool replace_contents(int *fd, const char *path, const GString *text);
