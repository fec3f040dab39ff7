/* Matches a user's regular expression, also one that is too much for the usual engine. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    PATTERN_ANYWHERE,
    PATTERN_AT_START,
    PATTERN_WHOLE
} PatternExtent;

bool pattern_matches(const GRegex *pattern, const char *text, PatternExtent extent);

/* NULL unless some pattern has counted as no match for want of an answer. Then it says which. */
const char *pattern_failure(void);
