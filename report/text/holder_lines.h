/* What the listing says, under a waiting site, about whom it waited for. */
#pragma once

#include "report/report.h"
#include "report/text/text.h"

/* Holders refer by number to the first `rows` rows, which are the ones on the screen. */
void holder_lines_write(Page *page, const Report *report, const Site *site, int indent,
                        unsigned rows);

/* A shorter way to say it, in place of the site's object; or NULL. */
char *holder_lines_summarise(const Site *site);
