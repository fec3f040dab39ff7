/* One site in full: the stacks that lead to it, and those of its holders. */
#pragma once

#include "report/report.h"

void site_page_write(Page *page, const Report *report, const Site *site);
