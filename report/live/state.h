/* Private to the live view: what the keys change, and the screen shows. */
#pragma once

#include "report/live/setup.h"
#include "report/live/sheet.h"
#include "report/live/terminal.h"
#include "report/live/window.h"

typedef enum {
    SHOWING_LISTING,
    SHOWING_SITE,
    SHOWING_HELP
} Showing;

/* A selection that is typed at a prompt. */
typedef struct {
    const char *option;
    const char *question;
} Prompt;

enum {
    PROMPT_THREAD,
    PROMPT_FOCUS,
    PROMPT_IGNORE,
    PROMPT_COUNT
};

extern const Prompt prompts[PROMPT_COUNT];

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

    const View *first_view; /* may be --around's or the like, which is not in the table */
    GString *typed;         /* NULL while there is no prompt */
    int prompt;
    char *message; /* in place of the status, until the next key */
};

/* The lines of the screen that show the sheet. */
static inline int live_page_height(void)
{
    return MAX(terminal_height() - 1, 1);
}
