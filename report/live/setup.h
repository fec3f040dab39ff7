/* What the live view and the command that runs it tell each other. */
#pragma once

#include "report/report.h"

typedef enum {
    LIVE_SAMPLING,
    LIVE_PAUSED,
    LIVE_EXITED
} LiveStatus;

typedef struct {
    Catalog *catalog;
    GMutex *mutex;          /* guards the catalog, and live_add_pause() */
    ReportOptions *options; /* which the keys change */
    int64_t window_ns;
    /* Adds to `filter` what the option of that name would on the command line. */
    bool (*parse_filter)(const char *option, const char *text, Filter *filter, GError **error);
} LiveOptions;

typedef struct Live Live;

typedef enum {
    LIVE_GOES_ON,
    LIVE_ASKS_TOGGLE, /* of sampling */
    LIVE_QUITS
} LiveRequest;
