/* Everything that the page's script is given. script/types.d.ts describes it, as Data. */
#pragma once

#include "report/report.h"

json_t *page_data_new(const Report *report);
