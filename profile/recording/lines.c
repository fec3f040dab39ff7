#include "profile/recording/lines.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

enum {
    CHUNK = 1 << 16,
    MAX_LINE_MIB = 8,
    /* Recordings expand 5 to 30 times, and gzip can reach 1,032. */
    MAX_EXPANSION = 500,
    FREE_EXPANSION = 16 << 20,
    GZIP_FIRST_BYTE = 0x1f,
    /* inflate()'s data_type at the end of a block that is not the last, with no bits left over. */
    BETWEEN_BLOCKS = 128,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS
};

/* zlib's own gzread() cannot tell how much of a pipe it has read, which the limit needs. */
struct LineReader {
    int fd;
    z_stream stream;
    bool is_gzip;
    bool in_member;
    bool ended;
    const char *damage; /* found after the text that is in `text` */
    uint64_t bytes_read;
    uint64_t bytes_inflated;
    GByteArray *text;
    size_t start;    /* of the next line */
    size_t searched; /* how far there is no line end */
    Bytef input[CHUNK];
};

LineReader *line_reader_new(int fd)
{
    LineReader *reader = g_new0(LineReader, 1);
    reader->fd = fd;
    reader->text = g_byte_array_sized_new(CHUNK);
    inflateInit2(&reader->stream, GZIP_WINDOW_BITS);
    return reader;
}

void line_reader_free(LineReader *reader)
{
    inflateEnd(&reader->stream);
    g_byte_array_unref(reader->text);
    g_free(reader);
}

static bool read_input(LineReader *reader, GError **error)
{
    ssize_t size = TEMP_FAILURE_RETRY(read(reader->fd, reader->input, CHUNK));
    if (size < 0)
        return FAIL(error, ERROR_FAILED, "it cannot be read: %s", g_strerror(errno));
    if (!reader->bytes_read)
        reader->is_gzip = size && reader->input[0] == GZIP_FIRST_BYTE;
    reader->bytes_read += size;
    reader->ended = !size;
    reader->stream.next_in = reader->input;
    reader->stream.avail_in = size;
    return true;
}

/* A killed sampler's file ends between two blocks, and cat may have put another file after it. No
 * block can start with gzip's first byte. */
static bool is_at_joined_file(const z_stream *stream)
{
    return stream->data_type == BETWEEN_BLOCKS && stream->avail_in &&
           *stream->next_in == GZIP_FIRST_BYTE;
}

static void inflate_input(LineReader *reader)
{
    z_stream *stream = &reader->stream;
    if (is_at_joined_file(stream))
        inflateReset(stream);
    guint before = reader->text->len;
    stream->next_out = g_byte_array_set_size(reader->text, before + CHUNK)->data + before;
    stream->avail_out = CHUNK;
    reader->in_member |= stream->avail_in > 0;
    int result = inflate(stream, Z_BLOCK);
    reader->bytes_inflated += CHUNK - stream->avail_out;
    g_byte_array_set_size(reader->text, before + CHUNK - stream->avail_out);
    if (result == Z_STREAM_END) {
        reader->in_member = false;
        inflateReset(stream); /* files may have been joined with cat */
    } else if (result != Z_OK && result != Z_BUF_ERROR) {
        reader->damage = stream->msg ? stream->msg : zError(result);
    }
}

static bool add_text(LineReader *reader, GError **error)
{
    z_stream *stream = &reader->stream;
    if (reader->damage)
        return FAIL(error, ERROR_FAILED, "the gzip data is damaged (%s)", reader->damage);
    if (reader->bytes_inflated > FREE_EXPANSION + MAX_EXPANSION * reader->bytes_read)
        return FAIL(error, ERROR_FAILED, "it expands more than the limit of %d times",
                    MAX_EXPANSION);
    bool holds_output = reader->in_member && !stream->avail_out;
    if (!stream->avail_in && !holds_output && !read_input(reader, error))
        return false;
    if (reader->is_gzip) {
        inflate_input(reader);
    } else {
        g_byte_array_append(reader->text, reader->input, stream->avail_in);
        stream->avail_in = 0;
    }
    return true;
}

bool line_reader_next(LineReader *reader, Line *line, GError **error)
{
    GByteArray *text = reader->text;
    for (;;) {
        const guint8 *end =
            memchr(text->data + reader->searched, '\n', text->len - reader->searched);
        size_t length = (end ? (size_t)(end - text->data) : text->len) - reader->start;
        if (length > MAX_LINE_MIB << 20)
            return FAIL(error, ERROR_FAILED, "the line is longer than the limit of %d MiB",
                        MAX_LINE_MIB);
        if (end || reader->ended) {
            *line = (Line){end || length ? (char *)text->data + reader->start : NULL, length, end};
            reader->searched = reader->start += length + line->is_whole;
            return true;
        }
        g_byte_array_remove_range(text, 0, reader->start);
        reader->start = 0;
        reader->searched = text->len;
        if (!add_text(reader, error))
            return false;
    }
}

bool line_reader_was_cut(const LineReader *reader)
{
    return reader->in_member;
}
