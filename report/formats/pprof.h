/* pprof's format: a gzipped protocol buffer of wall time and sample counts, with labels. */
#pragma once

#include "report/report.h"

void pprof_write(Page *page, const Report *report);
