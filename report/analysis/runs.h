/* Among merged recordings, the runs (an MPI job's ranks) that spend their time unlike the rest. */
#pragma once

#include "report/analysis/sites.h"

typedef struct {
    uint32_t run;
    const Site *site; /* where it differs most; NULL if it does not */
    double share;
    double usual_share;
} Outlier;

/* Of Outlier: one for each run that has a pause, those that differ most first. */
GArray *runs_find_outliers(const Profile *profile, const GPtrArray *sites);
