/* Each format's writer, from the file of that name. formats.c has their table. */
#pragma once

#include "report/report.h"
#include "report/text/text.h"

void listing_write(Page *page, const Report *report);
void json_write_report(Page *page, const Report *report);
void html_write_page(Page *page, const Report *report);
void folded_write(Page *page, const Report *report);
void pprof_write(Page *page, const Report *report);
void speedscope_write(Page *page, const Report *report);
void trace_write(Page *page, const Report *report);
