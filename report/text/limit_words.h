/* The limit of a run, in words and in JSON. Strings are newly allocated. */
#pragma once

#include "report/analysis/subject.h"
#include "report/report.h"

/* The answer's first sentence, around `doing`: "spent 1.2 of 1.5 s asleep". */
char *limit_words_on_cause(const Report *report, const Subject *subject, const char *doing);

/* What removing it wins, and what the machine is short of. May be empty. */
char *limit_words_on_outlook(const Report *report, const Limit *limit);

void limit_add_json(json_t *root, const Report *report);
