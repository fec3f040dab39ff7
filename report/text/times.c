#include "report/text/times.h"

#include "profile/wall_clock.h"

static Number format_time(const Catalog *catalog, int64_t time_ns, const char *format)
{
    Number number;
    g_autofree char *text = wall_clock_format(catalog_run(catalog, 1), time_ns, format);
    g_strlcpy(number.text, text ?: "", sizeof number.text);
    return number;
}

Number time_of_day(const Catalog *catalog, int64_t time_ns, int decimals)
{
    Number number = format_time(catalog, time_ns, "%T.%f");
    number.text[strlen("00:00:00") + (decimals ? decimals + 1 : 0)] = '\0';
    return number;
}

Number time_with_date(const Catalog *catalog, int64_t time_ns)
{
    return format_time(catalog, time_ns, "%F %T %Z");
}

json_t *json_of_time(const Catalog *catalog, int64_t time_ns)
{
    Number number = format_time(catalog, time_ns, "%FT%T.%f%:z");
    return *number.text ? json_string(number.text) : json_null();
}
