/* What the page says of the whole profile, in the listing's words: the answer, the budget, stalls,
 * deadlocks and notes. */
#pragma once

#include "report/formats/html/page_tables.h"

/* Sets a field of `root` for each. The tables must have their threads. */
void page_findings_write(PageTables *tables, json_t *root);
