/* Text for a terminal: made harmless, measured in columns, and numbers as people read them. */
#pragma once

#include "profile/sample.h"

typedef struct Page {
    GString *text;
    int width; /* in columns */
    bool colour;
    GArray *marks; /* of Mark; NULL unless the page is for the live view */
} Page;

/* Where a site's row starts, so that a cursor can rest on it. */
typedef struct {
    size_t offset;
    const struct Site *site;
} Mark;

static inline void page_mark(Page *page, const struct Site *site)
{
    if (page->marks)
        g_array_append_vals(page->marks, &(Mark){page->text->len, site}, 1);
}

typedef enum {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_ALARM
} Style;

/* Control characters, and those that reorder text, become visible escapes such as \x1b. */
char *text_clean(const char *text);

int text_width(const char *text);

/* Cleaned, and cut to `width` with an ellipsis: at the end, or in the middle to keep a path's. */
char *text_fit(const char *text, int width);
char *text_fit_middle(const char *text, int width);

/* Everything below cleans what it is given. */
void page_add(Page *page, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);
void page_add_class(Page *page, WaitClass wait_class, const char *text);

/* Spaces up to `column`, and at least one. */
void page_pad(Page *page, int column);
int page_column(const Page *page);
int page_room(const Page *page);
unsigned page_lines(const Page *page);
void page_end_line(Page *page);

/* A whole line, cut to the page's width. */
void page_line(Page *page, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Wraps at spaces; later lines start where the first did. */
void page_paragraph(Page *page, Style style, const char *text);
void page_paragraph_at(Page *page, int column, Style style, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* A paragraph on something that limits the result. */
#define page_warn(page, ...)                                                                       \
    (page_add(page, STYLE_BOLD, "  ! "), page_paragraph_at(page, 0, STYLE_PLAIN, __VA_ARGS__))

void page_bar(Page *page, WaitClass wait_class, double share, int width);

/* These are returned by value, for use within one expression: text_count(n).text. */
typedef struct {
    char text[64];
} Number;

Number text_count(uint64_t count);   /* 1,000 */
Number text_percent(double share);   /* 60%, 0.4%; never 0% or 100% unless it is */
Number text_margin(double distance); /* ±2, ±0.4: in percentage points */
Number text_duration(int64_t ns);    /* 60 µs, 2.0 s */
Number text_seconds(int64_t ns);     /* 0.04, 12.3, 1234, 56k: five columns at most */
Number text_threads(double threads); /* 3.0, 0.04, 300 */

Number text_amount(uint64_t count, const char *noun); /* 1 thread, 1,000 threads */

const char *text_plural(uint64_t count);

/* As the listing spells it: "I/O" for io. */
const char *text_class(WaitClass wait_class);

/* For a column's heading: five letters at most. */
const char *text_short_class(WaitClass wait_class);
