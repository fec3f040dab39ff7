/* Sums time by a pointer or id, to find the commonest. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    const void *key;
    const void *example; /* whatever was added first under this key */
    int64_t ns;
    guint order; /* of first appearance, which breaks ties */
} Sum;

typedef GHashTable Sums;

Sums *sums_new(void);
#define sums_free g_hash_table_unref
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sums, sums_free)

void sums_add(Sums *sums, const void *key, const void *example, int64_t ns);

static inline guint sums_count(Sums *sums)
{
    return g_hash_table_size(sums);
}

/* NULL if there is none. */
const Sum *sums_largest(Sums *sums);

/* Of Sum, largest first. */
GList *sums_sorted(Sums *sums);
