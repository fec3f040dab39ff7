/* The default view: ranked sites with their callers and holders, then what is not ranked. */
#pragma once

#include "report/report.h"

void site_table_write(Page *page, const Report *report);

/* How many sites it shows at most. */
unsigned site_table_rows(const Report *report);
