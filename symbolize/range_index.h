/* Finds the address range that covers an address, among ranges that may nest or overlap. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t value; /* the owner's: an index or an offset */
    uint64_t reach; /* the highest end up to here, which bounds a search */
} IndexedRange;

/* An array of IndexedRange. Sort it between adding and finding. */
typedef GArray RangeIndex;

RangeIndex *range_index_new(void);
/* Ignores an empty range. */
void range_index_add(RangeIndex *index, uint64_t start, uint64_t end, uint64_t value);
/* Ranges with one start stay in the order of adding. */
void range_index_sort(RangeIndex *index);
/* To be called after changing the ends of sorted ranges. */
void range_index_update_reach(RangeIndex *index);

/* The last range that covers `address`, which is the innermost; or NULL. */
const IndexedRange *range_index_find(const RangeIndex *index, uint64_t address);
/* The one before `found` that covers it too, or NULL. */
const IndexedRange *range_index_find_next(const RangeIndex *index, const IndexedRange *found,
                                          uint64_t address);
