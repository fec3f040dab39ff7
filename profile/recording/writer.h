/* Writes the stream of pauses, and the catalog entries that it needs, as a recording. */
#pragma once

#include "profile/catalog.h"
#include "profile/event.h"

/* The kernel's counters would be most of a long recording. After this many pauses they are summed
 * over steps of this length. */
enum {
    RECORDING_EXACT_PAUSES = 1000
};
#define RECORDING_COUNTER_STEP_NS (100 * NS_PER_MS)

typedef struct RecordingWriter RecordingWriter;

/* Writes to a duplicate of `fd`. The catalog must have one run. `has_pieces` if other files may
 * follow. */
RecordingWriter *recording_writer_new(int fd, const Catalog *catalog, bool has_pieces);

/* Ends the file as finishing does, and goes on in another from `start_ns`. That has only what its
 * own pauses refer to, and reads by itself. Gives the old file's failure. */
int recording_writer_go_on(RecordingWriter *writer, int fd, int64_t start_ns);

void recording_writer_add_pause(RecordingWriter *writer, const Pause *pause);

/* Makes the file readable up to the latest pause. Gives 0, or the errno of the first write that
 * failed, after which nothing more is written. */
int recording_writer_flush(RecordingWriter *writer);

/* Marks the recording as whole, and frees the writer. Gives what flushing does. */
int recording_writer_finish(RecordingWriter *writer);
