/* The flat profile: time in each function itself, and with its callees. */
#pragma once

#include "report/report.h"

void functions_write_text(Page *page, const Report *report);
void functions_add_json(json_t *root, const Report *report);
