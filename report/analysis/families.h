/* The tree of processes, in which siblings of one label are one family. */
#pragma once

#include "report/analysis/selection.h"

typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    int64_t observed_ns; /* from each process's first pause to its last */
    int64_t active_ns;   /* ranked, over all threads */
    int64_t critical_ns; /* on a launch's critical path */
    guint runs;          /* 0 for a process with no selected sample */
} Lifetime;

typedef struct Family {
    const struct Family *parent; /* NULL at the top */
    const char *label;
    int pid; /* of the first */
    Lifetime own;
    int64_t weight_ns; /* active and critical time, with that of its descendants */
} Family;

/* By process id. */
Lifetime *families_measure_processes(const Selection *selection);

/* Of Family: the heaviest first, and so each after its parent. */
GPtrArray *families_find(const Selection *selection);
