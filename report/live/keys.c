#include "report/live/keys.h"

#include "report/live/state.h"
#include "report/text/text.h"
#include "report/views/views.h"

enum {
    USUAL_ROWS = 7,
    MOST_ROWS = 1000,
    MOST_TYPED = 1000,
    CONTEXT_LINES = 3 /* a site's callers and holder, under its row */
};

static void show(Live *live, Showing showing)
{
    live->showing = showing;
    live->first_line = 0;
    live->is_stale = true;
}

static void reveal_cursor(Live *live)
{
    int line = sheet_row(live->sheet, live->cursor)->line;
    int last = line + MIN(CONTEXT_LINES, live_page_height() - 1);
    live->first_line = CLAMP(live->first_line, last + 1 - live_page_height(), line);
}

static void choose(Live *live, int row)
{
    live->cursor = row;
    live->chosen = sheet_row(live->sheet, row)->key;
    live->follows = true;
}

/* Past the first site and the last, and where there are none, it scrolls. */
static void move_by_row(Live *live, int step)
{
    int row = live->cursor + step;
    if (live->sheet->rows->len && row >= 0 && row < (int)live->sheet->rows->len) {
        choose(live, row);
        reveal_cursor(live);
    } else {
        live->first_line += step;
    }
}

static void scroll_to(Live *live, int line)
{
    const Sheet *sheet = live->sheet;
    live->first_line = CLAMP(line, 0, MAX(sheet->line_count - live_page_height(), 0));
    for (int row = 0; row < (int)sheet->rows->len; row++) {
        choose(live, row);
        if (sheet_row(sheet, row)->line >= live->first_line)
            break;
    }
}

static void move_by_page(Live *live, int step)
{
    scroll_to(live, live->first_line + step * MAX(live_page_height() - 1, 1));
}

static void move_to_end(Live *live, int step)
{
    scroll_to(live, step * live->sheet->line_count);
}

static void open_site(Live *live, int step)
{
    if (step < 0 && live->showing != SHOWING_LISTING) {
        show(live, SHOWING_LISTING);
    } else if (step > 0 && live->sheet->rows->len) {
        choose(live, live->cursor);
        show(live, SHOWING_SITE);
    } else if (step > 0 && live->showing == SHOWING_LISTING) {
        live->message = g_strdup("There is no site here to open. v changes the view.");
    }
}

static void change_view(Live *live, int step)
{
    g_autoptr(GPtrArray) views = g_ptr_array_new();
    for (const View *view = report_views; view->name; view++)
        g_ptr_array_add(views, (void *)view);
    if (!g_ptr_array_find(views, live->first_view, NULL))
        g_ptr_array_add(views, (void *)live->first_view);
    guint current = 0;
    g_ptr_array_find(views, live->setup.options->view, &current);
    live->setup.options->view = views->pdata[(current + views->len + step) % views->len];
    show(live, SHOWING_LISTING);
}

static unsigned classes_seen(const Live *live)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(live->setup.mutex);
    unsigned classes = 0;
    FOR_EACH (const Cell, cell, live->profile->cells)
        classes |= 1U << catalog_sample(live->setup.catalog, cell->sample)->wait_class;
    return classes;
}

/* Each class that has samples, in turn, and then all of them. */
static void change_class(Live *live, int step)
{
    unsigned *classes = &live->setup.options->filter.classes;
    int current = g_bit_nth_lsf(*classes, -1);
    int next = (step > 0 ? g_bit_nth_lsf : g_bit_nth_msf)(classes_seen(live), current);
    *classes = next < 0 ? 0 : 1U << next;
    show(live, SHOWING_LISTING);
}

#define SWAP(a, b)                                                                                 \
    do {                                                                                           \
        void *kept = (a);                                                                          \
        (a) = (b);                                                                                 \
        (b) = kept;                                                                                \
    } while (0)

/* Exchanges the fields that the prompt's option sets. */
static void swap_selection(int prompt, Filter *a, Filter *b)
{
    if (prompt == PROMPT_FOCUS) {
        SWAP(a->focus, b->focus);
    } else if (prompt == PROMPT_IGNORE) {
        SWAP(a->ignore, b->ignore);
    } else {
        SWAP(a->thread_names, b->thread_names);
        SWAP(a->tids, b->tids);
        SWAP(a->pids, b->pids);
    }
}

const Prompt prompts[PROMPT_COUNT] = {
    [PROMPT_THREAD] = {"thread", "only these threads (regex or ids)"},
    [PROMPT_FOCUS] = {"focus", "only stacks with this frame (regex)"},
    [PROMPT_IGNORE] = {"ignore", "no stacks with this frame (regex)"},
};

/* An empty answer lifts the selection, and a bad one leaves it as it was. */
static void answer(Live *live, int prompt, const char *text)
{
    g_autoptr(GError) error = NULL;
    Filter parsed = {0};
    if (!*text || live->setup.parse_filter(prompts[prompt].option, text, &parsed, &error)) {
        swap_selection(prompt, &live->setup.options->filter, &parsed);
        show(live, SHOWING_LISTING);
    } else {
        live->message = g_strdup(error->message);
    }
    filter_clear(&parsed);
}

static void ask_for_threads(Live *live, G_GNUC_UNUSED int step)
{
    live->prompt = PROMPT_THREAD;
    live->typed = g_string_new(NULL);
}

static void ask_for_frames(Live *live, int step)
{
    live->prompt = step > 0 ? PROMPT_FOCUS : PROMPT_IGNORE;
    live->typed = g_string_new(NULL);
}

static void select_all(Live *live, G_GNUC_UNUSED int step)
{
    live->setup.options->filter.classes = 0;
    for (int i = 0; i < PROMPT_COUNT; i++)
        answer(live, i, "");
}

static void toggle_idle(Live *live, G_GNUC_UNUSED int step)
{
    live->setup.options->filter.idle ^= true;
    live->is_stale = true;
}

static void change_rows(Live *live, int step)
{
    unsigned *top = &live->setup.options->top;
    unsigned rows = MIN(*top ? *top : USUAL_ROWS, MOST_ROWS);
    *top = step > 0 ? MIN(2 * rows, MOST_ROWS) : rows / 2 > USUAL_ROWS ? rows / 2 : 0;
    live->is_stale = true;
}

static void toggle_sampling(Live *live, G_GNUC_UNUSED int step)
{
    live->request = LIVE_ASKS_TOGGLE;
}

static void toggle_help(Live *live, G_GNUC_UNUSED int step)
{
    show(live, live->showing == SHOWING_HELP ? SHOWING_LISTING : SHOWING_HELP);
}

static void redraw(G_GNUC_UNUSED Live *live, G_GNUC_UNUSED int step)
{
    terminal_forget();
}

static void quit(Live *live, G_GNUC_UNUSED int step)
{
    live->request = LIVE_QUITS;
}

/* clang-format off */
const Binding key_bindings[] = {
    {"space, p", {' ', 'p'}, {0}, toggle_sampling, "pause or resume; while paused, nothing is sampled"},
    {"Down, Up, j, k", {PRESS_DOWN, 'j'}, {PRESS_UP, 'k'}, move_by_row, "choose a site, or scroll"},
    {"Enter, Esc", {PRESS_ENTER, PRESS_RIGHT}, {PRESS_ESCAPE, PRESS_LEFT, PRESS_BACKSPACE}, open_site, "open the site's stacks and its holder's; go back"},
    {"PgDn, PgUp", {PRESS_PAGE_DOWN}, {PRESS_PAGE_UP}, move_by_page, "scroll by a screen"},
    {"End, Home, G, g", {PRESS_END, 'G'}, {PRESS_HOME, 'g'}, move_to_end, "go to the end, or to the start"},
    {"v, V", {'v', '\t'}, {'V', PRESS_BACK_TAB}, change_view, "the next view, or the one before"},
    {"c, C", {'c'}, {'C'}, change_class, "only the next class, or the one before"},
    {"t, /", {'t', '/'}, {0}, ask_for_threads, "only some threads, by name or id"},
    {"f, F", {'f'}, {'F'}, ask_for_frames, "only stacks with some frame, or only those without"},
    {"x", {'x'}, {0}, select_all, "select every sample again"},
    {"i", {'i'}, {0}, toggle_idle, "rank idle threads too, or stop doing so"},
    {"+, -", {'+', '='}, {'-'}, change_rows, "more rows, or fewer"},
    {"Ctrl-L", {PRESS_CONTROL('L')}, {0}, redraw, "draw the screen again"},
    {"?, h", {'?', 'h'}, {0}, toggle_help, "this help"},
    {"q, Ctrl-C", {'q', 'Q'}, {0}, quit, "quit, and leave the listing on the terminal"},
    {0},
};
/* clang-format on */

static void type(Live *live, int key)
{
    GString *typed = live->typed;
    if (key == PRESS_ENTER || key == PRESS_ESCAPE) {
        g_autofree char *text = g_string_free(g_steal_pointer(&live->typed), false);
        if (key == PRESS_ENTER)
            answer(live, live->prompt, g_strstrip(text));
    } else if (key == PRESS_BACKSPACE) {
        const char *last = g_utf8_find_prev_char(typed->str, typed->str + typed->len);
        g_string_truncate(typed, last ? last - typed->str : 0);
    } else if (key == PRESS_CONTROL('U')) {
        g_string_truncate(typed, 0);
    } else if (key >= ' ' && key <= UCHAR_MAX && typed->len < MOST_TYPED) {
        g_string_append_c(typed, (char)key);
    }
}

void keys_press(Live *live, int key)
{
    g_clear_pointer(&live->message, g_free);
    if (live->typed) {
        type(live, key);
        return;
    }
    for (const Binding *each = key_bindings; key && each->label; each++) {
        for (size_t i = 0; i < G_N_ELEMENTS(each->forward); i++) {
            if (key == each->forward[i] || key == each->backward[i])
                each->act(live, key == each->forward[i] ? 1 : -1);
        }
    }
}

void keys_write_help(Page *page)
{
    enum {
        HELP_COLUMN = 20
    };
    page_line(page, STYLE_BOLD, "Keys");
    for (const Binding *each = key_bindings; each->label; each++) {
        page_add(page, STYLE_BOLD, "  %s", each->label);
        page_pad(page, HELP_COLUMN);
        page_line(page, STYLE_PLAIN, "%s", each->help);
    }
    page_end_line(page);
    page_add(page, STYLE_BOLD, "  Views:");
    for (const View *view = report_views; view->name; view++)
        page_add(page, STYLE_PLAIN, "%s %s", view == report_views ? "" : ",", view->name);
    page_end_line(page);
    page_end_line(page);
    page_paragraph_at(
        page, 2, STYLE_PLAIN,
        "A sample is one thread at one pause. Percentages are of the samples that are "
        "selected and ranked, and ± is their 95%% interval. Under \"threads\", 1.0 is "
        "one thread all of the time.");
}
