/* The listing's lines, and JSON's fields, on folders, scripts and the processes that were started.
 */
#pragma once

#include "report/report.h"
#include "report/text/text.h"

/* A line for each of those that matters here. */
void objects_write_summary(Page *page, const Report *report);

/* Only the line of the scripts, and that of the processes. */
void objects_write_scripts(Page *page, const Report *report);

json_t *json_of_starts(const Report *report);

/* folder, fault_percent */
json_t *json_of_site_objects(const Site *site);

/* folders, peers, scripts */
void objects_add_rolled_json(json_t *root, const Report *report);
