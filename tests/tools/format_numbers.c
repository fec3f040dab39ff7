/* Writes numbers as the listing does. Each line of input is a format's name and two numbers. */
#include "report/analysis/tally.h"
#include "report/text/text.h"

#include <stdio.h>

static Number format(const char *name, double first, double second)
{
    if (g_str_equal(name, "Count"))
        return text_count((uint64_t)first);
    if (g_str_equal(name, "Duration"))
        return text_duration((int64_t)first);
    return g_str_equal(name, "Threads") ? text_threads(first) : text_percent(ratio(first, second));
}

int main(void)
{
    for (char line[200]; fgets(line, sizeof line, stdin);) {
        g_auto(GStrv) words = g_strsplit(line, " ", 3);
        puts(format(words[0], g_ascii_strtod(words[1], NULL), g_ascii_strtod(words[2], NULL)).text);
    }
}
