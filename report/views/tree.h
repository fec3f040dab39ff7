/* The call tree of all selected threads. */
#pragma once

#include "report/report.h"

void tree_write_text(Page *page, const Report *report);
void tree_add_json(json_t *root, const Report *report);
