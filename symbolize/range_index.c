#include "symbolize/range_index.h"

RangeIndex *range_index_new(void)
{
    return g_array_new(false, false, sizeof(Range));
}

void range_index_add(RangeIndex *index, uint64_t start, uint64_t end, uint64_t value)
{
    Range range = {.start = start, .end = end, .value = value};
    if (start < end)
        g_array_append_val(index, range);
}

static int compare_starts(const void *left, const void *right)
{
    const Range *a = left, *b = right;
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
        Range *range = &g_array_index(index, Range, i);
        reach = MAX(reach, range->end);
        range->reach = reach;
    }
}

static const Range *search_backwards(const RangeIndex *index, size_t count, uint64_t address)
{
    while (count > 0) {
        const Range *range = &g_array_index(index, Range, --count);
        if (range->reach <= address)
            break;
        if (range->end > address)
            return range;
    }
    return NULL;
}

const Range *range_index_find(const RangeIndex *index, uint64_t address)
{
    size_t low = 0, high = index->len;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (g_array_index(index, Range, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return search_backwards(index, low, address);
}

const Range *range_index_find_next(const RangeIndex *index, const Range *found, uint64_t address)
{
    return search_backwards(index, (size_t)(found - &g_array_index(index, Range, 0)), address);
}
