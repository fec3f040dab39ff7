#include "sampler/runtimes/python/objects.h"

/* From the end of the header. They have not moved in any version. */
enum {
    TYPE_NAME = 8,
    TEXT_STATE = 16,
    BYTES_DATA = 16
};

enum {
    MAX_CHARACTERS = 4096,
    TEXT_KIND = 7,
    TEXT_IS_COMPACT = 8,
    TEXT_IS_ASCII = 16
};

uint64_t object_type(const Heap *heap, uint64_t object)
{
    return heap_word(heap, object + heap->at->object_size - sizeof(uint64_t));
}

void object_name_type(const Heap *heap, uint64_t object, char name[TYPE_NAME_MAX])
{
    uint64_t text = heap_word(heap, object_type(heap, object) + heap->at->object_size + TYPE_NAME);
    excerpt_read_string(heap->memory, text, name, TYPE_NAME_MAX);
}

/* Python keeps each byte of a path that is not UTF-8 as a lone surrogate. */
static void append_character(GString *text, gunichar character)
{
    if (character >= 0xdc80 && character <= 0xdcff)
        g_string_append_c(text, (char)character);
    else
        g_string_append_unichar(text,
                                character && g_unichar_validate(character) ? character : 0xfffd);
}

bool object_read_text(const Heap *heap, uint64_t object, GString *text)
{
    const PythonOffsets *at = heap->at;
    uint64_t length = MIN(heap_word(heap, object + at->object_size), MAX_CHARACTERS);
    uint32_t state = (uint32_t)excerpt_int(heap->memory, object + at->object_size + TEXT_STATE) >>
                     at->text_kind_shift;
    size_t width = state & TEXT_KIND;
    uint64_t data = !(state & TEXT_IS_COMPACT) ? heap_word(heap, object + at->text_compact)
                    : state & TEXT_IS_ASCII    ? object + at->text_ascii
                                               : object + at->text_compact;
    if (width != 1 && width != 2 && width != 4)
        return false;
    if (state & TEXT_IS_ASCII)
        return excerpt_read(heap->memory, data, g_string_set_size(text, length)->str, length);
    g_string_truncate(text, 0);
    for (uint64_t i = 0; i < length; i++) {
        gunichar character = 0;
        if (!excerpt_read(heap->memory, data + i * width, &character, width))
            return false;
        append_character(text, character);
    }
    return true;
}

int64_t object_read_bytes(const Heap *heap, uint64_t object, size_t limit, GString *bytes)
{
    uint64_t size, body = object + heap->at->object_size;
    if (!excerpt_read(heap->memory, body, &size, sizeof size) || size > INT32_MAX)
        return -1;
    g_string_set_size(bytes, MIN(size, limit));
    return excerpt_read(heap->memory, body + BYTES_DATA, bytes->str, bytes->len) ? (int64_t)size
                                                                                 : -1;
}
