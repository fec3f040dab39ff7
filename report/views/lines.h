/* Ranks source lines by how often they are anywhere on the stack, with what each could gain. */
#pragma once

#include "report/report.h"

void lines_write_text(Page *page, const Report *report);
void lines_add_json(json_t *root, const Report *report);
