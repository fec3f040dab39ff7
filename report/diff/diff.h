/* Renders the comparison of two profiles, as text or as JSON. */
#pragma once

#include "report/diff/comparison.h"

/* Settles the profiles, which must each have a pause, and appends to the page. */
void diff_write(Page *page, Profile *before, Profile *after, const ReportOptions *options);
