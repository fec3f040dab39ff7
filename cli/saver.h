/* Writes --save's recording during a run. A failed write costs the recording's rest, not the run.
 */
#pragma once

#include "cli/series.h"
#include "profile/recording/writer.h"

/* All zeros, it saves nothing. */
typedef struct {
    const Settings *settings;
    const RunInfo *run;
    Series *series;  /* NULL without %t */
    int64_t stretch; /* of --every, that the file is for */
    char *path;
    Output file;
    RecordingWriter *writer;
    int buffer_fd;       /* what the writer writes to in place of a stream; not positive without */
    int64_t flush_at_ns; /* 0 while there is nothing to flush */
    bool failed;
} Saver;

/* Checks that the file can be written, and leaves its contents alone. `pid` is 0 before a launch.
 */
bool saver_prepare(Saver *saver, const Settings *settings, int pid, GError **error);

/* Replaces the file's contents, now that the catalog has its run. */
void saver_begin(Saver *saver, const Catalog *catalog);

void saver_add_pause(Saver *saver, const Pause *pause);

/* To be called several times a second, so that the last pauses do not wait for another. */
void saver_tick(Saver *saver);

/* False if any write failed, which it has then reported. */
bool saver_finish(Saver *saver);

void saver_clear(Saver *saver);
