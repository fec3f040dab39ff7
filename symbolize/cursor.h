/* Reads little-endian data without leaving its bounds. A failed read gives 0 and stays failed,
 * so that a decoder checks once, at the end. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *data;
    size_t left;
    bool failed;
} Cursor;

/* The next `size` bytes, or NULL. */
static inline const uint8_t *cursor_take(Cursor *cursor, uint64_t size)
{
    if (!cursor->data || size > cursor->left) {
        *cursor = (Cursor){.failed = true};
        return NULL;
    }
    const uint8_t *taken = cursor->data;
    cursor->data += size;
    cursor->left -= size;
    return taken;
}

static inline Cursor cursor_after(Cursor cursor, uint64_t offset)
{
    cursor_take(&cursor, offset);
    return cursor;
}

/* `bytes` may be NULL, which gives a failed cursor. */
static inline Cursor cursor_at(GBytes *bytes, uint64_t offset)
{
    Cursor cursor = {0};
    if (bytes)
        cursor.data = g_bytes_get_data(bytes, &cursor.left);
    return cursor_after(cursor, offset);
}

/* Splits off the next `size` bytes. */
static inline Cursor cursor_split(Cursor *cursor, uint64_t size)
{
    const uint8_t *data = cursor_take(cursor, size);
    return (Cursor){.data = data, .left = data ? size : 0, .failed = !data};
}

static inline uint64_t cursor_read(Cursor *cursor, size_t size)
{
    uint64_t value = 0;
    const uint8_t *data = cursor_take(cursor, size);
    if (data)
        memcpy(&value, data, MIN(size, sizeof value));
    return value;
}

static inline uint32_t cursor_uint32_at(Cursor cursor, uint64_t offset)
{
    cursor_take(&cursor, offset);
    return cursor_read(&cursor, sizeof(uint32_t));
}

static inline uint64_t cursor_read_leb128(Cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = cursor_read(cursor, 1);
        value |= (byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40) && shift + 7 < 64)
            value |= UINT64_MAX << (shift + 7);
        break;
    }
    return value;
}

static inline uint64_t cursor_read_varint(Cursor *cursor)
{
    return cursor_read_leb128(cursor, false);
}

/* NULL if the string does not end. */
static inline const char *cursor_read_string(Cursor *cursor)
{
    size_t length = cursor->data ? strnlen((const char *)cursor->data, cursor->left) : 0;
    return (const char *)cursor_take(cursor, length + 1);
}

static inline const char *cursor_string_at(Cursor cursor, uint64_t offset)
{
    cursor_take(&cursor, offset);
    return cursor_read_string(&cursor);
}
