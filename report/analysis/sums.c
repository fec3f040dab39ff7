#include "report/analysis/sums.h"

#include "profile/lists.h"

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
    const Sum *first = a;
    const Sum *second = b;
    return COMPARE(second->ns, first->ns) ?: COMPARE(first->order, second->order);
}

GList *sums_sorted(Sums *sums)
{
    return g_list_sort(g_hash_table_get_values(sums), compare_sums);
}

const Sum *sums_largest(Sums *sums)
{
    void *largest = NULL;
    GHashTableIter each;
    void *sum;
    g_hash_table_iter_init(&each, sums);
    while (g_hash_table_iter_next(&each, NULL, &sum)) {
        if (!largest || compare_sums(sum, largest) < 0)
            largest = sum;
    }
    return largest;
}
