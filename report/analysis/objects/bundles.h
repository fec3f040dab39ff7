/* Rolls objects up: files to the deepest folder that explains a large share, and clients to their
 * host. Each part is in one bundle, so shares add up. */
#pragma once

#include "report/analysis/subject.h"

typedef struct {
    char *name; /* an object's, or a group's: see object.h */
    bool is_group;
    bool is_rest;  /* of a folder, of which other bundles have the large parts */
    guint members; /* that have names of their own */
    bool has_more; /* there were too many to name */
    int64_t ns;
    GArray *parts; /* of Part */
} Bundle;

/* Running or in I/O, on something that has a name. Locks and joins are no part of any bundle. */
bool sample_uses_object(const Sample *sample);

/* Of Bundle, largest first, from those of the parts that use an object. */
GPtrArray *bundles_new(const GArray *parts);

/* The one that has most of the parts' objects: a bundle as above, or else the deepest folder short
 * of the root. In an array of its own, which is empty if there is none. */
GPtrArray *bundles_new_leading(const GArray *parts);

/* A folder one level down: the files and folders that are directly in a folder. */
GPtrArray *bundles_new_within(const Bundle *folder);

/* Of Bundle, for folders only: a file that is a bundle by itself counts for its folder. */
GPtrArray *bundles_gather_folders(const GPtrArray *bundles);

/* Leads from each Cell to its Bundle. */
GHashTable *bundles_index(const GPtrArray *bundles);

Tally bundle_tally(const Bundle *bundle);

/* Of Part: all of each Entry. */
GArray *parts_of_entries(const GPtrArray *entries);

/* Of Part. */
GArray *parts_select(const GArray *parts, bool (*counts)(const Sample *sample));

int64_t parts_sum(const GArray *parts);
