/* The time that the answer is about: that of one process, pool or thread. */
#pragma once

#include "report/analysis/selection.h"

/* As much of a cell as belongs to the subject. */
typedef struct {
    const Cell *cell;
    const Sample *sample;
    int64_t ns;
} Part;

typedef struct {
    const Catalog *catalog;
    const char *label; /* its processes' */
    GArray *parts;     /* of Part */
    int64_t ns;        /* their sum, which is wall time: threads side by side count once */
} Subject;

/* On launch, the label with the most of the budget; else the one with the most ranked time. Threads
 * that wait for work count only if nothing else happens. NULL if there are no samples. */
Subject *subject_find(const Selection *selection);
void subject_free(Subject *subject);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Subject, subject_free)

/* Where the subject spent most: a wait's site, or the deepest function that explains its running.
 */
typedef struct {
    const Sample *sample; /* the commonest there */
    const Frame *frame;   /* NULL if no function does */
    int64_t ns;
} Focus;

Focus subject_focus(const Subject *subject);
