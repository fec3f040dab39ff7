/* The callers and callees of one function or line. */
#pragma once

#include "report/report.h"

void around_write_text(Page *page, const Report *report);
void around_add_json(json_t *root, const Report *report);
