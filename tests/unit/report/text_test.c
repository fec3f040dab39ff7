#include "report/text/text.h"

#include <criterion/criterion.h>

Test(text, a_paragraph_wraps_under_its_first_word)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Page page = {.text = text, .width = 12};
    page_paragraph(&page, STYLE_PLAIN, "one two three four");
    page_add(&page, STYLE_PLAIN, "! ");
    page_paragraph(&page, STYLE_PLAIN, "one two three four");
    cr_expect_str_eq(text->str, "one two\nthree four\n! one two\n  three four\n");
}

Test(text, control_characters_and_bad_bytes_become_visible)
{
    g_autofree char *clean = text_clean("a\n\033[2J\xc2\x9b\xff\xe2\x80\xa8");
    cr_expect_str_eq(clean, "a\\n\\x1b[2J\\x9b\uFFFD\\u2028");
}

Test(text, wide_characters_take_two_columns)
{
    g_autofree char *end = text_fit("日本語の名前", 7);
    g_autofree char *middle = text_fit_middle("/var/lib/app/data.log", 15);
    cr_expect_str_eq(end, "日本語…");
    cr_expect_str_eq(middle, "/var/…/data.log");
}

Test(text, a_percentage_is_never_rounded_to_none_or_all)
{
    cr_expect_str_eq(text_percent(0.0001).text, "<0.1%");
    cr_expect_str_eq(text_percent(0.004).text, "0.4%");
    cr_expect_str_eq(text_percent(0.998).text, "99%");
    cr_expect_str_eq(text_percent(1).text, "100%");
}

Test(text, seconds_fit_five_columns)
{
    for (int64_t ns = 1; ns < INT64_MAX / 2; ns += ns / 1000 + 1)
        cr_assert_leq(text_width(text_seconds(ns).text), 5, "%s", text_seconds(ns).text);
    cr_expect_str_eq(text_seconds(12340 * NS_PER_MS).text, "12.3");
}
