/* The text format: the heading, histogram and footer around a view. */
#pragma once

#include "report/analysis/groups.h"
#include "report/report.h"

void listing_write(Page *page, const Report *report);

/* "redis-server (pid 12)", or what stands for several. */
char *listing_title(const Report *report);

/* "60% ±2", with the interval's wider side. */
void listing_add_share(Page *page, const Tally *tally, Share share);

/* The same, of the ranked samples. */
void listing_add_ranked_share(Page *page, const Report *report, const Tally *tally);

/* "lock", or "lock 60%" if that is not all of its time. */
void listing_add_main_class(Page *page, const Group *group);

/* "12% in 3 more sites", if there are any. A negative share is left out. */
void listing_write_rest(Page *page, double share, guint count, const char *noun);

/* Whether the class gets a row or a column. */
bool listing_shows_class(const Selection *selection, WaitClass wait_class);

/* Shortened for display, and "(no stack)" for the empty frame. */
char *listing_name_function(const Catalog *catalog, const Frame *frame);
