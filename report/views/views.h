/* The table of views. */
#pragma once

#include "report/report.h"

/* It ends in an entry with no name. The first is the default. */
extern const View report_views[];

/* The views that an option of their own selects, rather than --by. */
extern const View report_around_view;
extern const View report_raw_view;
extern const View report_charge_view;

/* Every thread at the latest pause: the dump command's view. */
extern const View report_dump_view;
