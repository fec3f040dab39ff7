/* Times of day in --from and --to, and the times since the start that they come to. */
#pragma once

#include "report/report.h"

/* All zeros, none was given. */
typedef struct {
    const char *text;
    bool has_date;
    int64_t us;      /* of Unix time; or without a date, since midnight on the clock's face */
    int64_t unit_us; /* the day, minute or second that it is given to */
} Moment;

/* Whether it is meant as one, and not as a duration. */
bool moment_is_meant(const char *text);

/* "03:10", "3:10:30 pm", "2026-03-01 03:10", or ISO 8601. Local time, unless it has a zone. */
bool moment_parse(const char *text, Moment *moment, GError **error);

/* Sets the options' range, for a run between those Unix times. */
bool moments_resolve(const Moment *from, const Moment *to, int64_t start_us, int64_t end_us,
                     ReportOptions *options, GError **error);
