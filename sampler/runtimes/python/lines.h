/* Decodes a code object's table of lines, in each of its three formats. */
#pragma once

#include "symbolize/cursor.h"

/* For lines_find(). */
GArray *lines_decode(unsigned minor, Cursor table, int first_line);

/* False if the code has no such offset, in bytes. An instruction of no line gives 0. */
bool lines_find(const GArray *lines, uint64_t offset, uint32_t *line);
