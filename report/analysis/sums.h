/* Sums time by a pointer or id, to find the commonest. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    const void *key;
    const void *example; /* whatever was added first under this key */
    int64_t ns;
    guint order; /* of first appearance, which breaks ties */
} Weight;

typedef GHashTable Weights;

Weights *weights_new(void);
#define weights_free g_hash_table_unref
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Weights, weights_free)

void weights_add(Weights *weights, const void *key, const void *example, int64_t ns);

static inline guint weights_count(Weights *weights)
{
    return g_hash_table_size(weights);
}

/* NULL if there is none. */
const Weight *weights_heaviest(Weights *weights);

/* Of `const Weight *`, heaviest first. */
GPtrArray *weights_sorted(Weights *weights);
