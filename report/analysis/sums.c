#include "report/analysis/sums.h"

Weights *weights_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void weights_add(Weights *weights, const void *key, const void *example, int64_t ns)
{
    Weight *weight = g_hash_table_lookup(weights, key);
    if (!weight) {
        weight = g_new(Weight, 1);
        *weight = (Weight){key, example, 0, weights_count(weights)};
        g_hash_table_insert(weights, (void *)key, weight);
    }
    weight->ns += ns;
}

static int compare_weights(const void *a, const void *b)
{
    const Weight *first = *(Weight *const *)a;
    const Weight *second = *(Weight *const *)b;
    if (first->ns != second->ns)
        return first->ns < second->ns ? 1 : -1;
    return first->order < second->order ? -1 : first->order > second->order;
}

GPtrArray *weights_sorted(Weights *weights)
{
    GPtrArray *sorted = g_ptr_array_sized_new(weights_count(weights));
    GHashTableIter each;
    void *weight;
    g_hash_table_iter_init(&each, weights);
    while (g_hash_table_iter_next(&each, NULL, &weight))
        g_ptr_array_add(sorted, weight);
    g_ptr_array_sort(sorted, compare_weights);
    return sorted;
}

const Weight *weights_heaviest(Weights *weights)
{
    void *heaviest = NULL;
    GHashTableIter each;
    void *weight;
    g_hash_table_iter_init(&each, weights);
    while (g_hash_table_iter_next(&each, NULL, &weight)) {
        if (!heaviest || compare_weights(&weight, &heaviest) < 0)
            heaviest = weight;
    }
    return heaviest;
}
