/* The live view: the latest pauses on an open terminal, and the keys that explore them. */
#pragma once

#include "report/report.h"

typedef enum {
    LIVE_SAMPLING,
    LIVE_PAUSED,
    LIVE_EXITED
} LiveStatus;

typedef struct {
    const Catalog *catalog;
    GMutex *mutex;          /* guards the catalog, and live_add_pause() */
    ReportOptions *options; /* which the keys change */
    int64_t window_ns;
    /* Adds to `filter` what the option of that name would on the command line. */
    bool (*parse_filter)(const char *option, const char *text, Filter *filter, GError **error);
} LiveOptions;

typedef struct Live Live;

Live *live_new(const LiveOptions *options);
void live_free(Live *live);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Live, live_free)

/* A PauseFunc. */
void live_add_pause(const Pause *pause, void *live);

typedef enum {
    LIVE_GOES_ON,
    LIVE_ASKS_TOGGLE, /* of sampling */
    LIVE_QUITS
} LiveRequest;

/* Reads keys, and draws if there is something new. Never waits. */
LiveRequest live_step(Live *live, LiveStatus status);

/* Readable when there is a key for live_step(); negative while none would be read. */
int live_key_fd(const Live *live);

/* The latest pauses; or, if sampling is not going on, those on the screen. */
Profile *live_profile(Live *live);
