/* The sentence or two that a listing opens with. */
#pragma once

#include "report/analysis/subject.h"
#include "report/report.h"
#include "report/text/text.h"

/* What completes "git spent 3.1 of 3.4 s …", and how much of the subject's time that is. */
typedef struct {
    char *words; /* newly allocated: "listing node_modules" */
    int64_t ns;
} Clause;

/* False if it has nothing to say of this subject. answer.c has the table of these. */
typedef bool (*ClauseFunc)(const Report *report, const Subject *subject, Clause *clause);

void answer_write_text(Page *page, const Report *report);
