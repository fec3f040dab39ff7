/* The table of output formats. */
#pragma once

#include "report/report.h"

/* It ends in an entry with no name. The first is the default. */
extern const Format report_formats[];
