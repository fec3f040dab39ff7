/* Reads options' values as people type them. Errors say what was wrong, and what would do. */
#pragma once

#include "profile/error.h"

#include <stdint.h>

/* "250us", "10 ms", "1.5s", "2m", "1h"; a bare number is seconds. */
bool value_duration(const char *text, int64_t least_ns, int64_t *ns, GError **error);

bool value_count(const char *text, uint64_t most, uint64_t *count, GError **error);

/* Appends them as int. They may be separated by commas, spaces or line ends. */
bool value_pids(const char *text, GArray *pids, GError **error);

GRegex *value_regex(const char *text, GError **error);

/* Finds `text`, in any letter case, in a table whose entries start with their name and which ends
 * in a NULL name. Gives the entry, or NULL. */
const void *value_choice(const char *text, const void *table, size_t entry_size, GError **error);

/* The words between commas, semicolons and white space. */
char **value_split(const char *text);
