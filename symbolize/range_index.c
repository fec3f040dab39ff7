#include "symbolize/range_index.h"

RangeIndex *range_index_new(void)
{
    return g_array_new(false, false, sizeof(IndexedRange));
}

void range_index_add(RangeIndex *index, uint64_t start, uint64_t end, uint64_t value)
{
    IndexedRange range = {.start = start, .end = end, .value = value};
    if (start < end)
        g_array_append_val(index, range);
}

static int compare_starts(const void *left, const void *right)
{
    const IndexedRange *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

void range_index_sort(RangeIndex *index)
{
    g_array_sort(index, compare_starts);
    range_index_update_reach(index);
}

void range_index_update_reach(RangeIndex *index)
{
    uint64_t reach = 0;
    for (unsigned i = 0; i < index->len; i++) {
        IndexedRange *range = &g_array_index(index, IndexedRange, i);
        reach = MAX(reach, range->end);
        range->reach = reach;
    }
}

static const IndexedRange *search_backwards(const RangeIndex *index, size_t count, uint64_t address)
{
    while (count > 0) {
        const IndexedRange *range = &g_array_index(index, IndexedRange, --count);
        if (range->reach <= address)
            break;
        if (range->end > address)
            return range;
    }
    return NULL;
}

const IndexedRange *range_index_find(const RangeIndex *index, uint64_t address)
{
    size_t low = 0, high = index->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (g_array_index(index, IndexedRange, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return search_backwards(index, low, address);
}

const IndexedRange *range_index_find_next(const RangeIndex *index, const IndexedRange *found,
                                          uint64_t address)
{
    return search_backwards(index, (size_t)(found - &g_array_index(index, IndexedRange, 0)),
                            address);
}
