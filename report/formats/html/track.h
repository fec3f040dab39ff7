/* Packs the timeline for the page, where it is most of the size. script/tracks.js unpacks it.
 *
 * Both kinds of text are base64 of LEB128 numbers. */
#pragma once

#include "profile/profile.h"

#include <jansson.h>

/* Stretches of pauses, each with an id. Packed as: pauses skipped, pauses, id. */
typedef struct {
    GByteArray *bytes; /* NULL until it is needed: zeros are an empty track */
    uint32_t packed_end;
    /* The latest stretch, which may yet grow. */
    uint32_t first;
    uint32_t count;
    uint32_t id;
} Track;

/* In order, and without overlap. */
void track_add(Track *track, uint32_t first_pause, uint32_t pause_count, uint32_t id);

/* Leaves the track empty. */
json_t *track_finish(Track *track);

/* For each pause, in nanoseconds: its start plus 1, or 0 if it follows on; and its length. */
json_t *track_pack_pauses(const Profile *profile);
