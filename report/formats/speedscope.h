/* speedscope's file format: all threads summed, then each thread in order of time. */
#pragma once

#include "report/report.h"

void speedscope_write(Page *page, const Report *report);
