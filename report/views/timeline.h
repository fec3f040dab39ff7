/* Classes and CPU time, step by step. */
#pragma once

#include "report/report.h"

void timeline_write_text(Page *page, const Report *report);
void timeline_add_json(json_t *root, const Report *report);
