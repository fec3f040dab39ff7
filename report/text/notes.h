/* What limits a result, each with what to do about it. */
#pragma once

#include "report/report.h"

typedef struct {
    const char *topic;
    char *text;
} ReportNote;

/* Of ReportNote. `shown` is how many of the sites the reader has in front of them. */
GArray *notes_collect(const Report *report, unsigned shown);
