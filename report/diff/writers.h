/* A comparison as text and as JSON, from diff_text.c and diff_json.c. */
#pragma once

#include "report/diff/comparison.h"
#include "report/text/text.h"

void diff_write_text(Page *page, const Comparison *comparison);
void diff_write_json(Page *page, const Comparison *comparison);
