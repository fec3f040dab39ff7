/* The table of output formats. */
#pragma once

#include "report/report.h"

/* It ends in an entry with no name. The first is the default. */
extern const Format report_formats[];

/* The others show a view. */
static inline bool format_is_export(const Format *format)
{
    return !g_str_equal(format->name, "text") && !g_str_equal(format->name, "json");
}
