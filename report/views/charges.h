/* Splits the time among the user's patterns, with spinning apart from work. */
#pragma once

#include "report/report.h"

void charges_write_text(Page *page, const Report *report);
void charges_add_json(json_t *root, const Report *report);
