#include "profile/wall_clock.h"

bool wall_clock_start(const RunInfo *run, int64_t *unix_us)
{
    g_autoptr(GDateTime) start = g_date_time_new_from_iso8601(run->started_at ?: "", NULL);
    if (start)
        *unix_us = g_date_time_to_unix(start) * G_USEC_PER_SEC + g_date_time_get_microsecond(start);
    return start;
}

GDateTime *wall_clock_from_unix(int64_t unix_us)
{
    g_autoptr(GDateTime) second = g_date_time_new_from_unix_local(unix_us / G_USEC_PER_SEC);
    return second ? g_date_time_add(second, unix_us % G_USEC_PER_SEC) : NULL;
}

char *wall_clock_format(const RunInfo *run, int64_t time_ns, const char *format)
{
    int64_t start_us;
    if (!wall_clock_start(run, &start_us))
        return NULL;
    g_autoptr(GDateTime) moment = wall_clock_from_unix(start_us + time_ns / NS_PER_US);
    return moment ? g_date_time_format(moment, format) : NULL;
}

char *wall_clock_spell_start(int64_t unix_us)
{
    g_autoptr(GDateTime) local = wall_clock_from_unix(unix_us);
    g_autoptr(GDateTime) utc = g_date_time_to_utc(local);
    return g_date_time_format_iso8601(utc);
}
