/* The text format: the heading, histogram and footer around a view. */
#pragma once

#include "report/report.h"

void listing_write(Page *page, const Report *report);

/* "redis-server (pid 12)", or what stands for several. */
char *listing_title(const Report *report);

/* "60% ±2", with the interval's wider side. */
void listing_add_share(Page *page, const Tally *tally, Share share);
