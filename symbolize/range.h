/* The addresses from `start` up to, but not including, `end`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t start;
    uint64_t end;
} Range;

static inline bool range_contains(Range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}
