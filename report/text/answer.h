/* The sentence or two that a listing opens with. */
#pragma once

#include "report/report.h"
#include "report/text/text.h"

/* A sentence or two; NULL if there are no samples. */
char *answer_compose(const Report *report);

void answer_write_text(Page *page, const Report *report);
