/* Every thread at the latest pause, with equal stacks shown once. */
#pragma once

#include "report/report.h"

void dump_write_text(Page *page, const Report *report);
void dump_add_json(json_t *root, const Report *report);
