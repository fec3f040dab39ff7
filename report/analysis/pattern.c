#include "report/analysis/pattern.h"

/* Patterns that have reached the limit, which takes about 0.1 s each time. */
static GHashTable *costly;
static char *failure;

typedef enum {
    ANSWER_NO,
    ANSWER_YES,
    ANSWER_NONE
} Answer;

/* The usual engine backtracks, and gives up at a limit. The other follows every path at once, so
 * it has no such limit and finds the longest match, but it knows no back references. */
static Answer ask(bool backtracks, const GRegex *pattern, const char *text, PatternExtent extent)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    bool found = (backtracks ? g_regex_match_full : g_regex_match_all_full)(
        pattern, text, -1, 0, extent == PATTERN_ANYWHERE ? 0 : G_REGEX_MATCH_ANCHORED, &match,
        &error);
    if (found && extent == PATTERN_WHOLE)
        found = g_match_info_fetch_pos(match, 0, NULL, &end) && !text[end];
    return error ? ANSWER_NONE : found ? ANSWER_YES : ANSWER_NO;
}

bool pattern_matches(const GRegex *pattern, const char *text, PatternExtent extent)
{
    const char *source = g_regex_get_pattern(pattern);
    if (!costly)
        costly = g_hash_table_new(g_str_hash, g_str_equal);
    bool backtracks = extent != PATTERN_WHOLE && !g_hash_table_contains(costly, source);
    Answer answer = ask(backtracks, pattern, text, extent);
    if (answer == ANSWER_NONE && backtracks)
        g_hash_table_add(costly, g_strdup(source));
    if (answer == ANSWER_NONE)
        answer = ask(!backtracks, pattern, text, extent);
    if (answer == ANSWER_NONE && !failure)
        failure = g_strdup_printf(
            "the pattern '%s' reached the limit of backtracking on '%.60s', so the result may be "
            "wrong; write it without a back reference, or without a repeat inside a repeat",
            source, text);
    return answer == ANSWER_YES;
}

const char *pattern_failure(void)
{
    return failure;
}
