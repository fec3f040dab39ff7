/* The time that the answer is about: that of one process, pool or thread. */
#pragma once

#include "report/analysis/limit/limit.h"
#include "report/analysis/limit/rollup.h"
#include "report/analysis/limit/route.h"

typedef struct {
    const Catalog *catalog;
    const char *label; /* its processes' */
    GArray *parts;     /* of Part */
    int64_t ns;        /* their sum, which is wall time: threads side by side count once */
    Limit *limit;
    const Stage *stage; /* if the parts are one stage's; or NULL */
    bool is_holder;     /* the parts are what the holders of the limiting lock did */
    guint runs;     /* how many processes, if `label` is a command that stands for many labels */
    Route *route;   /* if the command waited for it as a server; or NULL */
    double threads; /* active side by side, by which the parts were divided if it is over 1; or 0 */
    bool has_hung;  /* so the run has no length that removing a limit would shorten */
} Subject;

/* The server that a launched client waited for, or the limit, if there is one. Else on launch the
 * label with the most of the budget, and on attach the one with the most ranked time, where waits
 * for work count only if nothing else happens. NULL if there are no samples. */
Subject *subject_find(const Selection *selection);
void subject_free(Subject *subject);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Subject, subject_free)

/* Where the subject spent most: a wait's site, or the deepest function that explains most of its
 * running, or of waits that are scattered.
 */
typedef struct {
    const Sample *sample; /* the commonest there */
    const Frame *frame;   /* NULL if no function does */
    int64_t ns;
    bool is_site;             /* and not a whole function */
    const ModuleInfo *module; /* without a frame: the one that has most of the time, or NULL */
} Focus;

Focus subject_focus(const Subject *subject);

/* The note that --timeout ended the run; or NULL. */
const Note *subject_find_timeout(const Catalog *catalog);
