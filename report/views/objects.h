/* Ranks the things that are waited on, and the libraries that run. */
#pragma once

#include "report/report.h"

void objects_write_text(Page *page, const Report *report);
void objects_add_json(json_t *root, const Report *report);
