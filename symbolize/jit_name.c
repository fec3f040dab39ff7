#include "symbolize/jit_name.h"

#include <glib.h>

/* V8: "JS:*name /dir/file.js:12:3", where the mark tells which compiler made the code, with an
 * "o" if it is entered from within a loop. The line is where the function begins, so it serves only
 * to tell anonymous functions apart. */
static const char V8_ENTRY[] =
    "^(?:JS|LazyCompile|Function|InterpretedFunction|Script|Eval):(?:o?[+*]|[~^])?'?"
    "(.*?) (?:file://)?((?:/|node:|\\[).*?|\\S*?):(\\d+)(?::\\d+)?$";

/* HotSpot: "void pkg.Class.method(int, long)". */
static const char JAVA_ENTRY[] = "^[\\w.$\\[\\]]+ ([\\w$/]+\\.[\\w.$/<>]+\\(.*\\))$";

static gboolean match(const char *pattern, const char *entry, GMatchInfo **found)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    return g_regex_match(regex, entry, 0, found);
}

char *jit_name_parse(const char *entry, char **file)
{
    g_autoptr(GMatchInfo) v8 = NULL;
    g_autoptr(GMatchInfo) java = NULL;
    *file = NULL;
    if (match(JAVA_ENTRY, entry, &java))
        return g_match_info_fetch(java, 1);
    if (!match(V8_ENTRY, entry, &v8))
        return g_strdup(entry);
    g_autofree char *name = g_match_info_fetch(v8, 1);
    g_autofree char *line = g_match_info_fetch(v8, 3);
    *file = g_match_info_fetch(v8, 2);
    return *name ? g_steal_pointer(&name) : g_strdup_printf("{anonymous:%s}", line);
}
