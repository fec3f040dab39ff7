#include "report/analysis/matcher.h"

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

static bool matches_whole(const GRegex *pattern, const char *text)
{
    g_autoptr(GMatchInfo) longest = NULL;
    int end = 0;
    return g_regex_match_all(pattern, text, G_REGEX_MATCH_ANCHORED, &longest) &&
           g_match_info_fetch_pos(longest, 0, NULL, &end) && !text[end];
}

static bool matches(const GRegex *pattern, const Catalog *catalog, const Frame *frame)
{
    g_autofree char *function = symbol_of_frame(catalog, frame);
    const char *module = catalog_module(catalog, frame->module)->name;
    if (g_regex_match(pattern, function, 0, NULL) ||
        (module && strstr(module, ".so") &&
         g_regex_match(pattern, module, G_REGEX_MATCH_ANCHORED, NULL)))
        return true;
    if (!frame->file)
        return false;
    g_autofree char *file = g_path_get_basename(frame->file);
    g_autofree char *line = g_strdup_printf("%s:%u", file, frame->line);
    return matches_whole(pattern, file) || matches_whole(pattern, line);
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
