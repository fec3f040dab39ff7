/* Reads the recordings that a command names. */
#pragma once

#include "cli/output.h"
#include "profile/recording/reader.h"

/* Refuses a file that is named twice, or that `output` would overwrite. */
bool inputs_check(const GPtrArray *paths, const Output *output, bool may_repeat, GError **error);

/* "-" is standard input. Warns of a recording that is cut short. */
bool inputs_read(const char *path, Catalog *catalog, const RecordingListener *listener,
                 GError **error);
