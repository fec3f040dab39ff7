/* Lets a struct be a GHashTable's key, by its bytes. */
#pragma once

#include <glib.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static inline guint key_hash(const void *key, size_t size)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < size; at += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, (const char *)key + at, sizeof word);
        hash = (hash + word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return (guint)(hash >> 32);
}

#define KEY_SIZE(Type, last) (offsetof(Type, last) + sizeof(((Type *)0)->last))

/* Defines NAME_hash and NAME_equal over Type's fields up to `last`, which must have no padding
 * between them: list them from widest to narrowest. */
#define DEFINE_KEY(name, Type, last)                                                               \
    G_STATIC_ASSERT(KEY_SIZE(Type, last) % sizeof(uint32_t) == 0);                                 \
    static guint name##_hash(const void *key)                                                      \
    {                                                                                              \
        return key_hash(key, KEY_SIZE(Type, last));                                                \
    }                                                                                              \
    static gboolean name##_equal(const void *a, const void *b)                                     \
    {                                                                                              \
        return memcmp(a, b, KEY_SIZE(Type, last)) == 0;                                            \
    }

/* The entry of a set that equals `wanted`, which is copied in if there is none. */
static inline void *key_intern(GHashTable *set, const void *wanted, size_t size)
{
    void *entry = g_hash_table_lookup(set, wanted);
    if (!entry) {
        entry = g_memdup2(wanted, size);
        g_hash_table_add(set, entry);
    }
    return entry;
}

/* The same, but a new entry is also appended to `rows`, which keeps their order. */
static inline void *key_find_row(GHashTable *set, GPtrArray *rows, const void *wanted, size_t size)
{
    guint before = g_hash_table_size(set);
    void *row = key_intern(set, wanted, size);
    if (g_hash_table_size(set) > before)
        g_ptr_array_add(rows, row);
    return row;
}
