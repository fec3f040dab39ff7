/* The terminal as lines and keys: the only code that knows ncurses. */
#pragma once

#include "profile/error.h"

/* A key is a byte, or one of these. */
enum {
    PRESS_NONE = -1,
    PRESS_BACKSPACE = '\b',
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = '\033',
    PRESS_UP = 256,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACK_TAB,
    PRESS_OTHER,
};
#define PRESS_CONTROL(letter) ((letter) - 'A' + 1)

/* Takes standard input and output. Must come before any thread is started. */
bool terminal_open(bool (*is_job_in_foreground)(void), GError **error);
void terminal_close(void);

/* Puts it back as it was found, until terminal_poll() finds us in the foreground. */
void terminal_release(void);

typedef enum {
    TERMINAL_READY,
    TERMINAL_CHANGED, /* resized, or ours again: it must be drawn afresh */
    TERMINAL_AWAY,    /* we are in the background, or it takes no output: leave it alone */
    TERMINAL_GONE,
} TerminalState;

TerminalState terminal_poll(void);

int terminal_width(void);
int terminal_height(void);

/* Does not wait. */
int terminal_read_key(void);

/* `text` is a line of a Page, with its colour codes. What does not fit is left off. */
void terminal_put_line(int row, const char *text, bool highlighted);
void terminal_show(void);

/* The next terminal_show() repaints everything, whatever else has written there. */
void terminal_forget(void);
