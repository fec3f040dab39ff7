/* Private to the live view: what the keys change, and the screen shows. */
#pragma once

#include "report/live/live.h"
#include "report/live/sheet.h"
#include "report/live/window.h"

typedef enum {
    SHOWING_LISTING,
    SHOWING_SITE,
    SHOWING_HELP
} Showing;

struct Live {
    LiveOptions setup;
    Window *window;
    Profile *profile; /* of the window, when it was last folded */
    int64_t next_fold_us;
    LiveStatus status;
    LiveRequest request;
    bool has_terminal;

    Showing showing;
    Sheet *sheet;
    bool is_stale;  /* the sheet must be made again */
    int first_line; /* of the sheet, at the top of the screen */
    int cursor;     /* an index of the sheet's rows */
    bool follows;   /* the cursor stays with `chosen` as ranks change */
    SiteKey chosen;

    GString *typed; /* at the prompt; NULL while there is none */
    char *threads;  /* what was last accepted there */
    char *message;  /* in place of the status, until the next key */
};

/* The lines of the screen that show the sheet. */
int live_page_height(void);
