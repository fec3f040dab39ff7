/* Numbers things from 0 in order of first use, as the tables of an export need. */
#pragma once

#include <glib.h>

typedef struct Numbering Numbering;

Numbering *numbering_new(GHashFunc hash, GEqualFunc equal, size_t key_size);

/* Of pointers, ids and interned strings; or of a struct with DEFINE_KEY, which is copied. */
#define NUMBERING_OF_POINTERS() numbering_new(NULL, NULL, 0)
#define NUMBERING_OF(name, Type) numbering_new(name##_hash, name##_equal, sizeof(Type))

void numbering_free(Numbering *numbering);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Numbering, numbering_free)

guint numbering_add(Numbering *numbering, const void *key);
guint numbering_count(const Numbering *numbering);
const void *numbering_key(const Numbering *numbering, guint number);

static inline guint numbering_add_id(Numbering *numbering, guint id)
{
    return numbering_add(numbering, GUINT_TO_POINTER(id));
}

static inline guint numbering_id(const Numbering *numbering, guint number)
{
    return GPOINTER_TO_UINT(numbering_key(numbering, number));
}
