#include "cli/options/moments.h"

#include <criterion/criterion.h>

/* What is selected of an hour's recording that began at 09:39:30. */
static void expect_range(const char *time, int64_t from_seconds, int64_t to_seconds)
{
    Moment start, moment;
    ReportOptions options = {0};
    cr_assert(moment_parse("2026-01-15 09:39:30", &start, NULL) &&
              moment_parse(time, &moment, NULL));
    cr_assert(
        moments_resolve(&moment, &moment, start.us, start.us + G_TIME_SPAN_HOUR, &options, NULL));
    cr_expect_eq(options.from_ns, from_seconds * NS_PER_SECOND);
    cr_expect_eq(options.to_ns, to_seconds * NS_PER_SECOND);
}

Test(moments, the_same_time_for_both_is_that_minute_or_second)
{
    expect_range("09:39", 0, 30);
    expect_range("09:41", 90, 150);
    expect_range("09:39:40", 10, 11);
}
