/* Finds the innermost frame of a stack that matches one of the user's patterns.
 *
 * A pattern may match any part of a function's full name, the start of a shared library's name,
 * or the whole of FILE or FILE:LINE. Any part of a path would be too much: "sort" would match
 * every frame of a program that is kept in a folder of that name. */
#pragma once

#include "profile/catalog.h"

typedef struct Matcher Matcher;

/* `patterns` are GRegex. The catalog must not grow while the matcher is used. Freed with g_free().
 */
Matcher *matcher_new(const Catalog *catalog, const GPtrArray *patterns);

/* The pattern's index, or -1. Of several that match one frame, the first. */
int matcher_find(Matcher *matcher, uint32_t stack);
