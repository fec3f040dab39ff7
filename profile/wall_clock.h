/* The date and time of day of a moment in a run. */
#pragma once

#include "profile/catalog.h"

/* When sampling began, in microseconds of Unix time. False if the run does not say. */
bool wall_clock_start(const RunInfo *run, int64_t *unix_us);

/* In the local time zone; NULL beyond the years that GLib knows. */
GDateTime *wall_clock_from_unix(int64_t unix_us);

/* That long after sampling began, by g_date_time_format()'s `format`; or NULL. */
char *wall_clock_format(const RunInfo *run, int64_t time_ns, const char *format);

/* As a run has it: ISO 8601, in UTC. */
char *wall_clock_spell_start(int64_t unix_us);
