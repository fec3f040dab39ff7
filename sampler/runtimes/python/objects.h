/* Reads CPython's plain objects: their types, strings and bytes. */
#pragma once

#include "sampler/runtimes/excerpt.h"
#include "sampler/runtimes/python/layout.h"

/* One reading of one process. */
typedef struct {
    const PythonLayout *layout;
    const PythonOffsets *at; /* the layout's */
    Excerpt *memory;
} Heap;

enum {
    TYPE_NAME_MAX = 32
};

static inline uint64_t heap_word(const Heap *heap, uint64_t address)
{
    return excerpt_word(heap->memory, address);
}

uint64_t object_type(const Heap *heap, uint64_t object);

/* Empty if it is no object. */
void object_name_type(const Heap *heap, uint64_t object, char name[TYPE_NAME_MAX]);

/* A str as UTF-8, in place of `text`. A very long one is cut. */
bool object_read_text(const Heap *heap, uint64_t object, GString *text);

/* Up to `limit` bytes of a bytes object, in place of `bytes`. Gives its whole size, or -1. */
int64_t object_read_bytes(const Heap *heap, uint64_t object, size_t limit, GString *bytes);
