/* Fills in the names of --save and -o, and keeps the files that %t makes within --keep. */
#pragma once

#include "cli/output.h"

/* Whether the name has %t. */
bool series_is_named(const char *pattern);

/* Fills in %p, %h, %r and %%, and `stamp` for %t. */
char *series_expand(const char *pattern, int pid, const char *stamp, GError **error);

typedef struct Series Series;

/* The pattern must have been checked. */
Series *series_new(const char *pattern, const Settings *settings);
void series_free(Series *series);

/* A name for the stretch from `start_ns` on, which no file has. `run` is NULL before sampling. */
const char *series_name_next(Series *series, const RunInfo *run, int64_t start_ns);

/* Once the file of that name has been written: removes the oldest, if they are still ours. */
void series_add(Series *series, const Output *file);
