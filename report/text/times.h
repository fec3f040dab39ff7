/* Moments of a run as times of day, in the reader's time zone. Of merged runs, the first counts. */
#pragma once

#include "profile/catalog.h"
#include "report/text/text.h"

#include <jansson.h>

/* "03:12:04.25", with up to six decimals; "" if the run has no date. */
Number time_of_day(const Catalog *catalog, int64_t time_ns, int decimals);

/* "2026-03-01 03:12:04 CET" */
Number time_with_date(const Catalog *catalog, int64_t time_ns);

/* ISO 8601 with the zone's offset, or null. */
json_t *json_of_time(const Catalog *catalog, int64_t time_ns);
