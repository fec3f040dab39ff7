/* What completes the answer's "git spent 3.1 of 3.4 s …". */
#pragma once

#include "report/analysis/subject.h"
#include "report/report.h"

typedef struct {
    char *words;       /* newly allocated: "listing node_modules" */
    int64_t ns;        /* how much of the subject's time that is */
    const char *label; /* of whoever spent it, where that says more than the limit; or NULL */
} Clause;

/* False if it has nothing to say of this subject. answer.c has the table of these. */
typedef bool (*ClauseFunc)(const Report *report, const Subject *subject, Clause *clause);
