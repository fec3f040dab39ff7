#include "cli/options/moments.h"

#include "profile/error.h"
#include "profile/wall_clock.h"

#include <math.h>
#include <stdlib.h>

bool moment_is_meant(const char *text)
{
    return strchr(text, ':') || g_regex_match_simple("^\\s*\\d{4}[-/]\\d", text, G_REGEX_RAW, 0);
}

static double number_at(const GMatchInfo *match, const char *name)
{
    g_autofree char *digits = g_match_info_fetch_named(match, name);
    return digits ? g_ascii_strtod(digits, NULL) : 0;
}

static int64_t to_unix_us(GDateTime *time)
{
    return g_date_time_to_unix(time) * G_USEC_PER_SEC + g_date_time_get_microsecond(time);
}

static GDateTime *read_local(const char *text, Moment *moment)
{
    g_autoptr(GRegex) form =
        g_regex_new("^(?=.)((?<year>\\d{4})[-/](?<month>\\d\\d?)[-/](?<day>\\d\\d?)([t_,\\s]+|$))?"
                    "((?<hour>\\d\\d?):(?<minute>\\d\\d)(:(?<second>\\d\\d(\\.\\d+)?))?\\s*((?<"
                    "half>[ap])m)?)?$",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return NULL;
    g_autofree char *half = g_match_info_fetch_named(match, "half");
    int hour = (int)number_at(match, "hour"), minute = (int)number_at(match, "minute");
    if (half && *half && hour <= 12)
        hour = hour % 12 + (g_ascii_tolower(*half) == 'p' ? 12 : 0);
    const char *colon = strchr(text, ':');
    if (colon == strrchr(text, ':'))
        moment->unit_us = colon ? G_TIME_SPAN_MINUTE : G_TIME_SPAN_DAY;
    moment->has_date = number_at(match, "year") > 0;
    return moment->has_date
               ? g_date_time_new_local((int)number_at(match, "year"),
                                       (int)number_at(match, "month"), (int)number_at(match, "day"),
                                       hour, minute, number_at(match, "second"))
               : g_date_time_new_utc(1970, 1, 1, hour, minute, number_at(match, "second"));
}

bool moment_parse(const char *text, Moment *moment, GError **error)
{
    g_autofree char *bare = g_strstrip(g_strdup(text));
    *moment = (Moment){text, .has_date = true, .unit_us = G_TIME_SPAN_SECOND};
    g_autoptr(GDateTime) time =
        g_date_time_new_from_iso8601(bare, NULL) ?: read_local(bare, moment);
    if (!time)
        return FAIL(error, ERROR_USAGE,
                    "'%s' is not a time of day; write 03:10, 03:10:30 or '2026-03-01 03:10'", text);
    moment->us = to_unix_us(time);
    return true;
}

static int64_t on_day(const Moment *moment, int64_t start_us, int days_later)
{
    g_autoptr(GDateTime) start = wall_clock_from_unix(start_us);
    g_autoptr(GDateTime) day = start ? g_date_time_add_days(start, days_later) : NULL;
    int64_t us = moment->us;
    g_autoptr(GDateTime) time =
        day ? g_date_time_new_local(g_date_time_get_year(day), g_date_time_get_month(day),
                                    g_date_time_get_day_of_month(day), (int)(us / G_TIME_SPAN_HOUR),
                                    (int)(us % G_TIME_SPAN_HOUR / G_TIME_SPAN_MINUTE),
                                    (double)(us % G_TIME_SPAN_MINUTE) / G_USEC_PER_SEC)
            : NULL;
    return time ? to_unix_us(time) : start_us + days_later * G_TIME_SPAN_DAY;
}

/* When the clock first showed that time in the span. If it never did, the nearest that it has. */
static int64_t find_in_span(const Moment *moment, int64_t start_us, int64_t end_us, bool *repeats)
{
    if (moment->has_date)
        return moment->us;
    int day = on_day(moment, start_us, 0) < start_us;
    int64_t next_us = on_day(moment, start_us, day), last_us = on_day(moment, start_us, day - 1);
    *repeats = on_day(moment, start_us, day + 1) <= end_us;
    return next_us - end_us <= start_us - last_us ? next_us : last_us;
}

static char *spell(int64_t unix_us, const char *format)
{
    g_autoptr(GDateTime) time = wall_clock_from_unix(unix_us);
    return time ? g_date_time_format(time, format) : g_strdup("?");
}

bool moments_resolve(const Moment *from, const Moment *to, int64_t start_us, int64_t end_us,
                     ReportOptions *options, GError **error)
{
    bool repeats = false, repeats_after_from = false;
    int64_t from_us = from->text ? find_in_span(from, start_us, end_us, &repeats)
                                 : start_us + options->from_ns / NS_PER_US;
    int64_t to_us = !to->text ? INT64_MAX
                    : from->text
                        ? find_in_span(to, MAX(from_us, start_us), end_us, &repeats_after_from)
                        : find_in_span(to, start_us, end_us, &repeats);
    /* "--from 09:39 --to 09:39" is that minute. */
    if (from->text && to->text && from->us == to->us && from->has_date == to->has_date)
        to_us = from_us + to->unit_us;
    g_autofree char *first = spell(start_us, "%F %T"), *last = spell(end_us, "%F %T %Z");
    const char *text = from->text && !from->has_date ? from->text : to->text;
    if (repeats)
        return FAIL(error, ERROR_USAGE,
                    "%s comes more than once between %s and %s; add the date, as in '%.10s %s'",
                    text, first, last, last, text);
    if (to_us <= from_us && from_us > start_us)
        return FAIL(error, ERROR_USAGE, "--to must be later than --from");
    if (from_us >= end_us || to_us <= start_us)
        return FAIL(error, ERROR_USAGE, "sampling ran from %s to %s; give a time between those",
                    first, last);
    options->from_ns = MAX(from_us - start_us, 0) * NS_PER_US;
    if (to->text)
        options->to_ns = (MIN(to_us, end_us + G_USEC_PER_SEC) - start_us) * NS_PER_US;
    options->has_time_of_day = true;
    return true;
}
