#include "report/analysis/matcher.h"

#include "report/analysis/pattern.h"
#include "report/analysis/symbols.h"

#include <string.h>

enum {
    UNASKED,
    NO_MATCH,
    FIRST_PATTERN
};

struct Matcher {
    const Catalog *catalog;
    const GPtrArray *patterns;
    int answers[]; /* by frame id */
};

Matcher *matcher_new(const Catalog *catalog, const GPtrArray *patterns)
{
    size_t frames = catalog_count(catalog, TABLE_FRAMES) + 1;
    Matcher *matcher = g_malloc0(sizeof *matcher + frames * sizeof(int));
    matcher->catalog = catalog;
    matcher->patterns = patterns;
    return matcher;
}

static bool matches(const GRegex *pattern, const Catalog *catalog, const Frame *frame)
{
    g_autofree char *function = symbol_of_frame(catalog, frame);
    const char *module = catalog_module(catalog, frame->module)->name;
    if (pattern_matches(pattern, function, PATTERN_ANYWHERE) ||
        (module && strstr(module, ".so") && pattern_matches(pattern, module, PATTERN_AT_START)))
        return true;
    if (!frame->file)
        return false;
    g_autofree char *file = g_path_get_basename(frame->file);
    g_autofree char *line = g_strdup_printf("%s:%u", file, frame->line);
    return pattern_matches(pattern, file, PATTERN_WHOLE) ||
           pattern_matches(pattern, line, PATTERN_WHOLE);
}

static int ask(const Matcher *matcher, uint32_t frame)
{
    for (guint i = 0; i < matcher->patterns->len; i++) {
        if (matches(matcher->patterns->pdata[i], matcher->catalog,
                    catalog_frame(matcher->catalog, frame)))
            return FIRST_PATTERN + (int)i;
    }
    return NO_MATCH;
}

int matcher_find(Matcher *matcher, uint32_t stack)
{
    for (; stack; stack = catalog_stack(matcher->catalog, stack)->parent) {
        uint32_t frame = catalog_stack(matcher->catalog, stack)->frame;
        if (matcher->answers[frame] == UNASKED)
            matcher->answers[frame] = ask(matcher, frame);
        if (matcher->answers[frame] != NO_MATCH)
            return matcher->answers[frame] - FIRST_PATTERN;
    }
    return -1;
}
