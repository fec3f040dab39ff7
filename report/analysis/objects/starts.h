/* The processes that the selected threads started, and what starting brief ones cost them. */
#pragma once

#include "report/analysis/objects/bundles.h"

typedef struct {
    const char *command; /* NULL for those that are unknown, of which `count` is an upper limit */
    uint64_t count;
} Started;

/* The threads of one label that started any. */
typedef struct {
    const char *label;
    GArray *commands; /* of Started, commonest first, and the unknown last */
    uint64_t count;
    bool is_exact;
    GArray *parts; /* of Part: forking, and waiting briefly for a child or its output */
    int64_t ns;    /* of wall time; 0 if the children lived too long for their start to matter */
} Starter;

/* Of Starter: the costliest first, and then whoever started most. */
GPtrArray *starters_new(const Selection *selection);

/* The parts' time by the script that a shell was carrying out. */
Sums *scripts_sum(const GArray *parts);
