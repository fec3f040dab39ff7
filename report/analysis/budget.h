/* Where a launched command's elapsed time went. It ignores the selection, so that it adds up. */
#pragma once

#include "report/analysis/sites.h"
#include "report/text/text.h"

typedef struct {
    const char *command;
    const Sample *sample; /* the commonest */
    int64_t ns;
    int64_t queued_ns; /* of a running row: waiting for a CPU */
    int64_t sample_ns;
} BudgetRow;

bool budget_exists(const Profile *profile);

/* Of BudgetRow, largest first: by command, class and site. */
GPtrArray *budget_rows(const Profile *profile);

void budget_write_text(Page *page, const Selection *selection, unsigned rows);
