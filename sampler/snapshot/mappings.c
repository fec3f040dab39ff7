#include "sampler/snapshot/mappings.h"

#include <stdlib.h>
#include <string.h>

static int compare_to_range(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const Range *range = element;
    return address < range->start ? -1 : address >= range->end;
}

const void *ranges_find(const GArray *ranges, uint64_t address)
{
    return ranges->len ? bsearch(&address, ranges->data, ranges->len,
                                 g_array_get_element_size((GArray *)ranges), compare_to_range)
                       : NULL;
}

static void code_region_clear(void *region)
{
    g_free(((CodeRegion *)region)->path);
}

Mappings *mappings_new(void)
{
    Mappings *mappings = g_atomic_rc_box_new0(Mappings);
    mappings->code = g_array_new(false, false, sizeof(CodeRegion));
    g_array_set_clear_func(mappings->code, code_region_clear);
    mappings->stacks = g_array_new(false, false, sizeof(Range));
    mappings->fingerprint_ranges = g_array_new(false, false, sizeof(MemoryRange));
    mappings->fingerprints = g_byte_array_new();
    return mappings;
}

Mappings *mappings_ref(Mappings *mappings)
{
    return mappings ? g_atomic_rc_box_acquire(mappings) : NULL;
}

static void mappings_clear(void *data)
{
    Mappings *mappings = data;
    g_array_unref(mappings->code);
    g_array_unref(mappings->stacks);
    g_array_unref(mappings->fingerprint_ranges);
    g_byte_array_unref(mappings->fingerprints);
}

void mappings_unref(Mappings *mappings)
{
    if (mappings)
        g_atomic_rc_box_release_full(mappings, mappings_clear);
}

bool mappings_have_same_files(const Mappings *one, const Mappings *other)
{
    const GByteArray *these = one->fingerprints, *those = other->fingerprints;
    return these->len == those->len &&
           (!these->len || memcmp(these->data, those->data, these->len) == 0);
}

bool mappings_extend(const Mappings *newer, const Mappings *older)
{
    for (guint i = 0; i < older->code->len; i++) {
        const CodeRegion *was = &g_array_index(older->code, CodeRegion, i);
        const CodeRegion *is = mappings_find_code(newer, was->range.start);
        if (was->module && (!is || is->module != was->module || is->bias != was->bias))
            return false;
    }
    return !older->swaps_code;
}

const CodeRegion *mappings_find_code(const Mappings *mappings, uint64_t address)
{
    return ranges_find(mappings->code, address);
}

const Range *mappings_find_stack(const Mappings *mappings, uint64_t address)
{
    return ranges_find(mappings->stacks, address);
}

const CodeRegion *mappings_find_owner(const Mappings *mappings, uint64_t address)
{
    for (guint i = 0; i < mappings->code->len; i++) {
        const CodeRegion *region = &g_array_index(mappings->code, CodeRegion, i);
        if (region->module && address >= region->range.start &&
            address - region->bias < module_end(region->module))
            return region;
    }
    return NULL;
}
