/* The HTML format: one file that holds the profile, and the script that shows it. */
#pragma once

#include "report/report.h"

void html_write_page(Page *page, const Report *report);
