/* Sums, under each waiting site, what its holders were doing. */
#pragma once

#include "report/analysis/sites.h"

/* For sites_new(): the tables lead from a Cell, and from a SiteKey, to a Site. */
void holders_add_to_sites(const Profile *profile, GHashTable *by_cell, GHashTable *by_key);

/* "the holder is not recorded", and so on; NULL for links that name one. */
const char *holders_explain(Link link, const Sample *waiter);

/* "in I/O", "asleep" */
const char *holders_activity(WaitClass wait_class);

/* What to call the thread that a waiter's link leads to. */
const char *holders_noun(const Sample *waiter);
