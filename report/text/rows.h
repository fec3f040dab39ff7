/* The figures that the rows of most views have in common. */
#pragma once

#include "report/analysis/groups.h"
#include "report/report.h"
#include "report/text/text.h"

/* "60% ±2", with the interval's wider side. */
void rows_add_share(Page *page, const Tally *tally, Estimate share);

/* The same, of the ranked samples. */
void rows_add_ranked_share(Page *page, const Report *report, const Tally *tally);

enum {
    CLASS_WIDTH = 14
};

/* At the right edge: "lock", or "lock 60%" if that is not all of its time. */
void rows_end_with_class(Page *page, const Group *group);

/* "12% in 3 more sites", if there are any. A negative share is left out. */
void rows_write_rest(Page *page, double share, guint count, const char *noun);

/* Whether the class gets a row or a column. */
bool rows_show_class(const Selection *selection, WaitClass wait_class);
