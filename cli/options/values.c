#include "cli/options/values.h"

#include "report/text/text.h"

#include <math.h>
#include <string.h>

#define MAX_DURATION_NS (NS_PER_SECOND * 3600 * 24 * 366)
enum {
    MAX_PID = 1 << 22
};

static int64_t find_unit(const char *name)
{
    static const struct {
        const char *names;
        int64_t ns;
    } units[] = {
        {" us µs μs usec ", NS_PER_US},
        {" ms msec ", NS_PER_MS},
        {"  s sec secs second seconds ", NS_PER_SECOND},
        {" m min mins minute minutes ", 60 * NS_PER_SECOND},
        {" h hr hour hours ", 3600 * NS_PER_SECOND},
    };
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_autofree char *word = g_strdup_printf(" %s ", g_strstrip(lower));
    for (size_t i = 0; i < G_N_ELEMENTS(units) && !strchr(lower, ' '); i++) {
        if (strstr(units[i].names, word))
            return units[i].ns;
    }
    return 0;
}

bool value_duration(const char *text, int64_t least_ns, int64_t *ns, GError **error)
{
    const char *start = text + strspn(text, " \t");
    size_t length = strspn(start, "0123456789.");
    g_autofree char *digits = g_strndup(start, length);
    char *end;
    double number = g_ascii_strtod(digits, &end);
    int64_t unit_ns = find_unit(start + length);
    if (length && start[length] == ',')
        return FAIL(error, ERROR_USAGE, "'%s' has a comma; write a time as 1.5s or 1500ms", text);
    if (!length || *end || !unit_ns)
        return FAIL(error, ERROR_USAGE,
                    "'%s' is not a time; write one as 250us, 10ms, 1.5s, 2m or 1h", text);
    if (number * (double)unit_ns > MAX_DURATION_NS)
        return FAIL(error, ERROR_USAGE, "'%s' is too long; the limit is a year", text);
    *ns = llround(number * (double)unit_ns);
    if (*ns < least_ns)
        return FAIL(error, ERROR_USAGE, "'%s' is too short; give at least %s", text,
                    text_duration(least_ns).text);
    return true;
}

bool value_count(const char *text, uint64_t most, uint64_t *count, GError **error)
{
    g_autofree char *digits = g_strstrip(g_strdup(text));
    guint64 number;
    /* Thousands may be set apart, as the listing prints them. */
    if (g_regex_match_simple("^\\d{1,3}([,_]\\d{3})+$", digits, 0, 0)) {
        g_auto(GStrv) groups = g_strsplit_set(digits, ",_", -1);
        g_free(digits);
        digits = g_strjoinv("", groups);
    }
    if (!g_ascii_string_to_unsigned(digits, 10, 1, most, &number, NULL))
        return FAIL(error, ERROR_USAGE, "'%s' will not do; give a whole number from 1 to %s", text,
                    text_count(most).text);
    *count = number;
    return true;
}

char **value_split(const char *text)
{
    g_auto(GStrv) parts = g_strsplit_set(text, ",; \t\r\n", -1);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (char **part = parts; *part; part++) {
        if (**part)
            g_strv_builder_add(words, *part);
    }
    return g_strv_builder_end(words);
}

bool value_pids(const char *text, GArray *pids, GError **error)
{
    g_auto(GStrv) words = value_split(text);
    for (char **word = words; *word; word++) {
        guint64 number;
        if (!g_ascii_string_to_unsigned(*word, 10, 1, G_MAXINT, &number, NULL))
            return FAIL(error, ERROR_USAGE, "'%s' is not a pid; give a number from 1 to %s", *word,
                        text_count(MAX_PID).text);
        int pid = (int)number;
        g_array_append_val(pids, pid);
    }
    return true;
}

GRegex *value_regex(const char *text, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GRegex *regex = g_regex_new(valid, 0, 0, &cause);
    if (!regex) {
        const char *reason = strrchr(cause->message, ':');
        g_set_error(error, STACKPAUSE_ERROR, ERROR_USAGE,
                    "'%s' is not a regular expression (%s); put \\ before any of ( [ * + ? that is "
                    "meant as itself",
                    valid, reason ? reason + 2 : cause->message);
    }
    return regex;
}

const void *value_choice(const char *text, const void *table, size_t entry_size, GError **error)
{
    g_autofree char *wanted = g_strstrip(g_strdup(text));
    g_autoptr(GString) names = g_string_new(NULL);
    for (const char *entry = table; *(const char *const *)entry; entry += entry_size) {
        const char *name = *(const char *const *)entry;
        if (g_ascii_strcasecmp(wanted, name) == 0)
            return entry;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
    }
    g_set_error(error, STACKPAUSE_ERROR, ERROR_USAGE, "'%s' is unknown; use one of %s", text,
                names->str);
    return NULL;
}
