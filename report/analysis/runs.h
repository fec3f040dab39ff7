/* Among merged recordings, the runs (an MPI job's ranks) that spend their time unlike the rest. */
#pragma once

#include "report/report.h"

/* Nothing unless there are several runs. */
void runs_write_text(Page *page, const Report *report);

json_t *runs_json(const Report *report);
