/* Whole samples, picked at random. */
#pragma once

#include "report/report.h"

void raw_write_text(Page *page, const Report *report);
void raw_add_json(json_t *root, const Report *report);
