/* Reads a recording, gzipped or not, into a catalog and a stream of pauses. */
#pragma once

#include "profile/recording/decoder.h"

/* The topic of the note that a recording which is cut short leaves in the catalog. */
#define RECORDING_CUT_TOPIC "cut-short"

/* Adds one run to the catalog, or several if recordings were joined. `name` is for messages. */
bool recording_read(int fd, const char *name, Catalog *catalog, const RecordingListener *listener,
                    GError **error);

/* Reads its first run into an empty catalog. With `end_ns` it reads on, to the latest pause. */
bool recording_survey(int fd, const char *name, Catalog *catalog, int64_t *end_ns, GError **error);
