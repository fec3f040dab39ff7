/* Trace Event JSON, for Perfetto and chrome://tracing: each thread's stacks as nested slices. */
#pragma once

#include "report/report.h"

void trace_write(Page *page, const Report *report);
