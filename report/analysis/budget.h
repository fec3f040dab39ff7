/* Where a launched command's elapsed time went. It ignores the selection, so that it adds up. */
#pragma once

#include "report/analysis/sites.h"

typedef struct {
    const char *label;
    SiteKey site;
    const char *command;
    const Sample *sample; /* the commonest */
    int64_t ns;
    int64_t queued_ns; /* of a running row: waiting for a CPU */
    int64_t sample_ns;
} BudgetRow;

bool budget_exists(const Profile *profile);

/* Of BudgetRow, largest first: by label, class and site. */
GPtrArray *budget_rows(const Profile *profile);

/* On one screen, all of a command's running is one row, under its largest site. So are its
 * spinning, and its waits for children that no pause saw. It changes and borrows the rows. */
GPtrArray *budget_merge_rows(GPtrArray *rows);

bool budget_waits_for_unseen_child(const BudgetRow *row);
