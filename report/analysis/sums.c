#include "report/analysis/sums.h"

Sums *sums_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void sums_add(Sums *sums, const void *key, const void *example, int64_t ns)
{
    Sum *sum = g_hash_table_lookup(sums, key);
    if (!sum) {
        sum = g_new(Sum, 1);
        *sum = (Sum){key, example, 0, sums_count(sums)};
        g_hash_table_insert(sums, (void *)key, sum);
    }
    sum->ns += ns;
}

static int compare_sums(const void *a, const void *b)
{
    const Sum *first = *(Sum *const *)a;
    const Sum *second = *(Sum *const *)b;
    if (first->ns != second->ns)
        return first->ns < second->ns ? 1 : -1;
    return first->order < second->order ? -1 : first->order > second->order;
}

GPtrArray *sums_sorted(Sums *sums)
{
    GPtrArray *sorted = g_ptr_array_sized_new(sums_count(sums));
    GHashTableIter each;
    void *sum;
    g_hash_table_iter_init(&each, sums);
    while (g_hash_table_iter_next(&each, NULL, &sum))
        g_ptr_array_add(sorted, sum);
    g_ptr_array_sort(sorted, compare_sums);
    return sorted;
}

const Sum *sums_largest(Sums *sums)
{
    void *largest = NULL;
    GHashTableIter each;
    void *sum;
    g_hash_table_iter_init(&each, sums);
    while (g_hash_table_iter_next(&each, NULL, &sum)) {
        if (!largest || compare_sums(&sum, &largest) < 0)
            largest = sum;
    }
    return largest;
}
