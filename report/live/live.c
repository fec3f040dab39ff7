#include "report/live/live.h"

#include "report/live/keys.h"
#include "report/live/state.h"
#include "report/text/text.h"

#include <unistd.h>

enum {
    /* Slow enough to read. Until the window has filled a little, it is quicker. */
    REFRESH_US = G_USEC_PER_SEC,
    FIRST_REFRESH_US = REFRESH_US / 5,
    /* A refresh that takes long is made less often, to keep to a tenth of a core. */
    REST_PER_WORK = 9,
    WINDOW_BYTES = 64 << 20,
    LEAST_WIDTH = 80, /* that views are laid out for */
    MOST_WIDTH = 200
};

Live *live_new(const LiveOptions *options)
{
    Live *live = g_new0(Live, 1);
    live->setup = *options;
    live->first_view = options->options->view;
    live->window = window_new(options->window_ns, WINDOW_BYTES);
    return live;
}

void live_free(Live *live)
{
    g_clear_pointer(&live->sheet, sheet_free);
    g_clear_pointer(&live->profile, profile_free);
    window_free(live->window);
    if (live->typed)
        g_string_free(live->typed, true);
    g_free(live->message);
    g_free(live);
}

void live_add_pause(const Pause *pause, void *live)
{
    window_add_pause(((Live *)live)->window, pause);
}

static void fold_window(Live *live)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(live->setup.mutex);
    /* With a timeline, any view can be turned to while the profile stands still. */
    ProfileOptions folding = report_profile_options(live->setup.options);
    folding.timeline = true;
    g_clear_pointer(&live->profile, profile_free);
    live->profile = window_fold(live->window, live->setup.catalog, &folding);
}

Profile *live_profile(Live *live)
{
    if (live->status == LIVE_SAMPLING || !live->profile)
        fold_window(live);
    return live->profile;
}

int live_key_fd(const Live *live)
{
    return live->has_terminal ? STDIN_FILENO : -1;
}

static Sheet *new_sheet(const Live *live)
{
    int width = CLAMP(terminal_width(), LEAST_WIDTH, MOST_WIDTH);
    if (live->showing == SHOWING_HELP) {
        g_autoptr(GString) text = g_string_new(NULL);
        Page page = {.text = text, .width = width, .colour = true};
        keys_write_help(&page);
        return sheet_of_page(&page);
    }
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(live->setup.mutex);
    return sheet_of_report(live->profile, live->setup.options,
                           live->showing == SHOWING_SITE ? &live->chosen : NULL, width);
}

static void remake_sheet(Live *live)
{
    g_clear_pointer(&live->sheet, sheet_free);
    live->sheet = new_sheet(live);
    live->is_stale = false;
    int found = live->follows ? sheet_find(live->sheet, &live->chosen) : -1;
    if (live->sheet->rows->len)
        live->cursor = found >= 0 ? found : MIN(live->cursor, (int)live->sheet->rows->len - 1);
}

static void refresh_profile(Live *live)
{
    int64_t began_us = g_get_monotonic_time();
    fold_window(live);
    remake_sheet(live);
    int64_t now_us = g_get_monotonic_time();
    bool is_young = live->profile->end_ns < NS_PER_SECOND;
    live->next_fold_us =
        now_us + MAX(is_young ? FIRST_REFRESH_US : REFRESH_US, REST_PER_WORK * (now_us - began_us));
}

static void add_selection(GString *text, const Live *live)
{
    const Filter *filter = &live->setup.options->filter;
    const char *lead = " · only ";
    for (WaitClass each = 0; each < CLASS_COUNT; each++) {
        if (filter->classes >> each & 1) {
            g_string_append_printf(text, "%s%s", lead, text_class(each));
            lead = ",";
        }
    }
    filter_add_patterns(text, " · thread", filter->thread_names);
    for (guint i = 0; filter->tids && i < filter->tids->len; i++)
        g_string_append_printf(text, "%s%d", i ? "," : " · thread ",
                               g_array_index(filter->tids, int, i));
    filter_add_patterns(text, " · focus", filter->focus);
    filter_add_patterns(text, " · ignore", filter->ignore);
    if (filter->idle)
        g_string_append(text, " · with idle");
}

/* As many as fit, from the last. */
static void add_hints(Page *page, const Live *live)
{
    const char *hints = "space pause  t thread  c class  v view  ? help  q quit";
    if (live->showing != SHOWING_LISTING)
        hints = "Esc back  ? help  q quit";
    else if (live->sheet->rows->len)
        hints = "space pause  t thread  c class  v view  Enter stacks  ? help  q quit";
    while (hints && text_width(hints) + 3 > page_room(page)) {
        hints = strstr(hints, "  ");
        hints = hints ? hints + 2 : NULL;
    }
    if (hints) {
        page_pad(page, page->width - text_width(hints) - 1);
        page_add(page, STYLE_PLAIN, "%s", hints);
    }
}

static void add_status(Page *page, const Live *live)
{
    static const char *const words[] = {
        [LIVE_SAMPLING] = "live", [LIVE_PAUSED] = "PAUSED", [LIVE_EXITED] = "TARGET EXITED"};
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, " · by %s", live->setup.options->view->name);
    add_selection(text, live);
    int below = live->sheet->line_count - live->first_line - live_page_height();
    if (below > 0)
        g_string_append_printf(text, " · %d below", below);
    page_add(page, STYLE_BOLD, " %s", words[live->status]);
    page_add(page, STYLE_PLAIN, "%s", text->str);

    add_hints(page, live);
}

static void draw_bar(const Live *live)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Page page = {.text = text, .width = terminal_width(), .colour = true};
    if (live->message) {
        page_add(&page, STYLE_BOLD, " %s", live->message);
    } else if (live->typed) {
        page_add(&page, STYLE_BOLD, " %s: ", prompts[live->prompt].question);
        g_autofree char *fitted = text_fit_middle(live->typed->str, MAX(page_room(&page) - 2, 1));
        page_add(&page, STYLE_PLAIN, "%s_", fitted);
    } else {
        add_status(&page, live);
    }
    terminal_put_line(terminal_height() - 1, text->str, true);
}

static void draw(Live *live)
{
    const Sheet *sheet = live->sheet;
    int height = live_page_height();
    int cursor_line = sheet->rows->len ? sheet_row(sheet, live->cursor)->line : -1;
    live->first_line = CLAMP(live->first_line, 0, MAX(sheet->line_count - height, 0));
    for (int row = 0; row < height; row++) {
        int line = live->first_line + row;
        terminal_put_line(row, line < sheet->line_count ? sheet->lines[line] : "",
                          line == cursor_line);
    }
    draw_bar(live);
    terminal_show();
}

LiveRequest live_step(Live *live, LiveStatus status)
{
    TerminalState terminal = terminal_poll();
    live->has_terminal = terminal == TERMINAL_READY || terminal == TERMINAL_CHANGED;
    if (!live->has_terminal)
        return terminal == TERMINAL_GONE ? LIVE_QUITS : LIVE_GOES_ON;

    /* A key acts on what is on the screen, so it comes before anything newer. */
    int key = live->sheet ? terminal_read_key() : PRESS_NONE;
    live->request = LIVE_GOES_ON;
    live->is_stale |= terminal == TERMINAL_CHANGED;
    bool must_draw = key != PRESS_NONE;
    for (; key != PRESS_NONE; key = live->request ? PRESS_NONE : terminal_read_key()) {
        keys_press(live, key);
        if (live->is_stale)
            remake_sheet(live);
    }

    /* Pausing keeps the very numbers that were being read. */
    bool is_due =
        status == LIVE_SAMPLING && !live->request && g_get_monotonic_time() >= live->next_fold_us;
    bool has_exited = status == LIVE_EXITED && live->status == LIVE_SAMPLING;
    must_draw |= live->is_stale || is_due || status != live->status;
    live->status = status;
    if (is_due || has_exited || !live->profile)
        refresh_profile(live);
    else if (live->is_stale)
        remake_sheet(live);
    if (must_draw)
        draw(live);
    return live->request;
}
