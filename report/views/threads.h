/* Seconds by thread and class, the kernel's counters, and how big a pool should be. */
#pragma once

#include "report/report.h"

void threads_write_text(Page *page, const Report *report);
void threads_add_json(json_t *root, const Report *report);
