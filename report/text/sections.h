/* The parts of the listing that stand around a view. Each but the budget writes nothing if it has
 * nothing to say. */
#pragma once

#include "report/report.h"
#include "report/text/text.h"

void budget_write_text(Page *page, const Selection *selection, unsigned rows);
void commands_write_text(Page *page, const Selection *selection);
void runs_write_text(Page *page, const Report *report);
