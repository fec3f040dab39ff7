/* Turns one run's records back into catalog entries and pauses, checking every value, so that
 * nothing downstream needs to distrust a recording. */
#pragma once

#include "profile/catalog.h"
#include "profile/error.h"
#include "profile/recording/sequel.h"

#include <jansson.h>

typedef struct {
    void (*on_run)(uint32_t run, void *data); /* before that run's pauses */
    PauseFunc on_pause;
    void *data;
    Sequel *sequel; /* shared by files that may be pieces of one run; or NULL */
} RecordingListener;

typedef struct RecordingDecoder RecordingDecoder;

/* The listener must have a sequel. */
RecordingDecoder *recording_decoder_new(Catalog *catalog, const RecordingListener *listener);
void recording_decoder_free(RecordingDecoder *decoder);

/* An error's message names only the cause. */
bool recording_decoder_add(RecordingDecoder *decoder, const json_t *record, GError **error);

/* The same, faster, for a line that is a pause as the writer spells it; it may set `error`. False
 * if the line is left for recording_decoder_add(). */
bool recording_decoder_try_pause(RecordingDecoder *decoder, const char *text, size_t length,
                                 GError **error);

bool recording_decoder_has_pauses(const RecordingDecoder *decoder);

typedef struct {
    bool has_run;
    bool has_end;
    uint64_t pauses;
    int64_t time_ns;
} RecordingExtent;

/* Hands over the last pause, and tells how far the records went. */
RecordingExtent recording_decoder_finish(RecordingDecoder *decoder);
