#include "report/formats/html/track.h"

static void pack_number(GByteArray *bytes, uint64_t number)
{
    do {
        guint8 byte = (number & 0x7f) | (number > 0x7f) << 7;
        g_byte_array_append(bytes, &byte, 1);
    } while (number >>= 7);
}

static json_t *json_of_bytes(const GByteArray *bytes)
{
    g_autofree char *text = g_base64_encode(bytes->data, bytes->len);
    return json_string_nocheck(text);
}

static void pack_latest(Track *track)
{
    if (!track->bytes)
        track->bytes = g_byte_array_new();
    if (!track->count)
        return;
    pack_number(track->bytes, track->first - track->packed_end);
    pack_number(track->bytes, track->count);
    pack_number(track->bytes, track->id);
    track->packed_end = track->first + track->count;
}

void track_add(Track *track, uint32_t first_pause, uint32_t pause_count, uint32_t id)
{
    if (id != track->id || first_pause != track->first + track->count) {
        pack_latest(track);
        *track = (Track){track->bytes, track->packed_end, first_pause, 0, id};
    }
    track->count += pause_count;
}

json_t *track_finish(Track *track)
{
    pack_latest(track);
    g_autoptr(GByteArray) bytes = track->bytes;
    *track = (Track){0};
    return json_of_bytes(bytes);
}

json_t *track_pack_pauses(const Profile *profile)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    int64_t end_ns = 0;
    FOR_EACH_VALUE (const TimedPause, pause, profile->pauses) {
        int64_t start_ns = MAX(pause->start_ns, 0);
        pack_number(bytes, start_ns == end_ns ? 0 : start_ns + 1);
        pack_number(bytes, pause->end_ns - start_ns);
        end_ns = pause->end_ns;
    }
    return json_of_bytes(bytes);
}
