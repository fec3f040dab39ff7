#include "sampler/resolve/waits/bounds.h"

#include "profile/object.h"
#include "profile/sample.h"

#include <string.h>

enum {
    /* For objects that belong to no group, such as a site's pipes. The rest are counted as one. */
    MAX_OBJECTS_PER_SITE = 256,
    /* Each time that this many more are known, a name has to come up twice as often. */
    NAMES_PER_DOUBLING = 2048,
    MAX_DOUBLINGS = 24,
    /* Whatever has this part of the samples is named in any case. */
    ALWAYS_NAMED_PART = 128,
    MAX_COUNTED = 1 << 15
};

struct Bounds {
    GHashTable *by_site; /* site -> the set of its objects' names, of those in no group */
    GHashTable *known;   /* hashes of a seat and a name */
    GHashTable *counts;  /* the hash of an object, or of a folder -> its recent samples */
    size_t total;
    char *group;
};

Bounds *bounds_new(void)
{
    Bounds *bounds = g_new0(Bounds, 1);
    bounds->by_site = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    bounds->known = g_hash_table_new(NULL, NULL);
    bounds->counts = g_hash_table_new(NULL, NULL);
    return bounds;
}

void bounds_free(Bounds *bounds)
{
    g_hash_table_unref(bounds->by_site);
    g_hash_table_unref(bounds->known);
    g_hash_table_unref(bounds->counts);
    g_free(bounds->group);
    g_free(bounds);
}

static const char *fit_to_site(Bounds *bounds, uint32_t site, const char *object)
{
    GHashTable *known = g_hash_table_lookup(bounds->by_site, GUINT_TO_POINTER(site));
    if (!known) {
        known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_hash_table_insert(bounds->by_site, GUINT_TO_POINTER(site), known);
    }
    if (g_hash_table_contains(known, object))
        return object;
    if (g_hash_table_size(known) >= MAX_OBJECTS_PER_SITE)
        return MANY_OBJECTS;
    g_hash_table_add(known, g_strdup(object));
    return object;
}

/* A collision only names an object sooner. */
static void *hash(uint64_t seed, const char *text, size_t length)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t sum = seed * odd;
    for (size_t i = 0; i < length; i++)
        sum = (sum + (uint8_t)text[i]) * odd;
    return GSIZE_TO_POINTER(sum ^ sum >> 32);
}

static void halve_counts(Bounds *bounds)
{
    GHashTableIter counts;
    void *count;
    g_hash_table_iter_init(&counts, bounds->counts);
    while (g_hash_table_iter_next(&counts, NULL, &count)) {
        if (GPOINTER_TO_SIZE(count) > 1)
            g_hash_table_iter_replace(&counts, GSIZE_TO_POINTER(GPOINTER_TO_SIZE(count) / 2));
        else
            g_hash_table_iter_remove(&counts);
    }
    bounds->total /= 2;
}

static size_t count_sample(Bounds *bounds, const char *object, size_t length)
{
    void *key = hash(0, object, length);
    size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(bounds->counts, key)) + 1;
    g_hash_table_insert(bounds->counts, key, GSIZE_TO_POINTER(count));
    return count;
}

const char *bounds_fit(Bounds *bounds, Seat seat, const char *object)
{
    size_t whole = strlen(object);
    if (!object_find_stem(object, whole))
        return fit_to_site(bounds, seat.site, object);
    if (g_hash_table_size(bounds->counts) >= MAX_COUNTED)
        halve_counts(bounds);
    guint doublings = g_hash_table_size(bounds->known) / NAMES_PER_DOUBLING;
    bounds->total++;
    size_t least = MIN((size_t)1 << doublings, bounds->total / ALWAYS_NAMED_PART);
    uint64_t seed = (uint64_t)seat.tid << 32 | seat.stack;
    size_t chosen = 0;
    for (size_t length = whole, kept = whole; kept;) {
        size_t stem = object_find_stem(object, length);
        void *key = hash(seed, object, kept);
        bool is_common = count_sample(bounds, object, length) >= least;
        if (!chosen && (is_common || !stem || g_hash_table_contains(bounds->known, key))) {
            chosen = kept;
            if (doublings < MAX_DOUBLINGS)
                g_hash_table_add(bounds->known, key);
        }
        kept = stem;
        length = stem - 1;
    }
    if (chosen == whole)
        return object;
    g_free(bounds->group);
    return bounds->group = object_name_group(object, chosen);
}
