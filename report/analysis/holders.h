/* Sums, under each waiting site, what its holders were doing. */
#pragma once

#include "report/analysis/sites.h"

/* Where a site's holder was, for part of the site's time. */
typedef struct {
    const Site *waiter;
    SiteKey key;
    SiteKey root_key;
    const char *label; /* if it is in another process */

    const Sample *sample;
    const Sample *root; /* where the chain ends, if the holder waits in turn; or NULL */
    const Site *site;   /* the holder's own row, or NULL */
    const Site *root_site;
    uint32_t thread; /* one of those that held it */
    int64_t ns;
    int64_t sample_ns;
    uint32_t caller; /* the frame that called it most of that time, or 0 */
    Sums *callers;   /* only while it is being summed */
} Holder;

void holders_add_to_sites(const Profile *profile, const GPtrArray *sites);

/* A holder that was named but had no sample counts as changing. */
Link holding_link(const Holding *holding);

/* The holder's, if it is in another process than the waiter; or NULL. */
const char *holding_label(const Catalog *catalog, const Holding *holding);
