/* The sentence or two that a listing opens with. */
#pragma once

#include "report/report.h"
#include "report/text/text.h"

/* A sentence or two; NULL if there are no samples. */
char *answer_compose(const Report *report);

/* Why there are no shares to show, and what to do about it; NULL if there are. */
char *answer_why_none(const Report *report);

void answer_write_text(Page *page, const Report *report);
