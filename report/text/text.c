#include "report/text/text.h"

#include <math.h>
#include <string.h>

static bool is_harmless(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
           type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *text_clean(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *clean = g_string_sized_new(strlen(valid));
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (is_harmless(character))
            g_string_append_unichar(clean, character);
        else if (character == '\n')
            g_string_append(clean, "\\n");
        else
            g_string_append_printf(clean, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
    }
    return g_string_free(clean, false);
}

static int character_width(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

/* Our own colour codes take no room. */
int text_width(const char *text)
{
    int width = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        if (*at == '\033' && strchr(at, 'm'))
            at = strchr(at, 'm');
        else
            width += character_width(at);
    }
    return width;
}

static char *fit(const char *text, int width, int tail_width)
{
    g_autofree char *clean = text_clean(text);
    if (text_width(clean) <= width)
        return g_steal_pointer(&clean);
    if (width < 1)
        return g_strdup("");
    const char *tail = clean + strlen(clean);
    int used = 1;
    while (tail > clean && used + character_width(g_utf8_prev_char(tail)) <= tail_width + 1) {
        tail = g_utf8_prev_char(tail);
        used += character_width(tail);
    }
    const char *end = clean;
    for (; *end && used + character_width(end) <= width; end = g_utf8_next_char(end))
        used += character_width(end);
    return g_strdup_printf("%.*s…%s", (int)(end - clean), clean, tail);
}

char *text_fit(const char *text, int width)
{
    return fit(text, width, 0);
}

char *text_fit_middle(const char *text, int width)
{
    return fit(text, width, width * 3 / 5);
}

static void add_coloured(Page *page, const char *code, const char *text)
{
    g_autofree char *clean = text_clean(text);
    if (page->colour && code && *clean)
        g_string_append_printf(page->text, "\033[%sm%s\033[0m", code, clean);
    else
        g_string_append(page->text, clean);
}

static const char *const style_codes[] = {NULL, "1", "2", "1;31"};

void page_add(Page *page, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_coloured(page, style_codes[style], text);
}

void page_add_class(Page *page, WaitClass wait_class, const char *text)
{
    static const char *const codes[CLASS_COUNT] = {"32", "34", "31", "35", "36", "33", NULL, NULL};
    add_coloured(page, codes[wait_class], text);
}

int page_column(const Page *page)
{
    const char *line_end = memrchr(page->text->str, '\n', page->text->len);
    return text_width(line_end ? line_end + 1 : page->text->str);
}

int page_room(const Page *page)
{
    return page->width - page_column(page);
}

unsigned page_lines(const Page *page)
{
    unsigned lines = 0;
    for (const char *at = page->text->str; (at = strchr(at, '\n')); at++)
        lines++;
    return lines;
}

void page_pad(Page *page, int column)
{
    g_string_append_printf(page->text, "%*s", MAX(column - page_column(page), 1), "");
}

void page_end_line(Page *page)
{
    while (page->text->len && page->text->str[page->text->len - 1] == ' ')
        g_string_truncate(page->text, page->text->len - 1);
    g_string_append_c(page->text, '\n');
}

void page_line(Page *page, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *fitted = text_fit(text, page_room(page));
    add_coloured(page, style_codes[style], fitted);
    page_end_line(page);
}

void page_paragraph(Page *page, Style style, const char *text)
{
    g_autofree char *clean = text_clean(text);
    g_auto(GStrv) words = g_strsplit(clean, " ", -1);
    int indent = page_column(page);
    for (char **word = words; *word; word++) {
        if (word != words && text_width(*word) >= page_room(page)) {
            page_end_line(page);
            g_string_append_printf(page->text, "%*s", indent, "");
        } else if (word != words) {
            g_string_append_c(page->text, ' ');
        }
        add_coloured(page, style_codes[style], *word);
    }
    page_end_line(page);
}

void page_paragraph_at(Page *page, int column, Style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (column > page_column(page))
        page_pad(page, column);
    page_paragraph(page, style, text);
}

void page_bar(Page *page, WaitClass wait_class, double share, int width)
{
    static const char *const blocks[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    g_autoptr(GString) bar = g_string_new(NULL);
    long eighths = MAX(lround(share * width * 8), share > 0);
    for (; eighths > 0; eighths -= 8)
        g_string_append(bar, blocks[MIN(eighths, 8)]);
    page_add_class(page, wait_class, bar->str);
}

static G_GNUC_PRINTF(1, 2) Number number(const char *format, ...)
{
    Number result;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

Number text_count(uint64_t count)
{
    return count < 1000
               ? number("%u", (unsigned)count)
               : number("%s,%03u", text_count(count / 1000).text, (unsigned)(count % 1000));
}

Number text_amount(uint64_t count, const char *noun)
{
    return number("%s %s%s", text_count(count).text, noun, text_plural(count));
}

Number text_percent(double share)
{
    double percent = CLAMP(100 * share, 0, 100);
    if (percent > 0 && percent < 0.05)
        return number("<0.1%%");
    if (percent > 0 && percent < 0.95)
        return number("%.1f%%", percent);
    return number("%.0f%%", percent >= 99.5 && percent < 99.9999 ? 99 : percent);
}

Number text_margin(double distance)
{
    return number("±%.*f", 100 * distance < 0.95, MAX(100 * distance, 0.1));
}

Number text_duration(int64_t ns)
{
    double ms = (double)ns / NS_PER_MS;
    if (ms < 0.9995)
        return number("%.0f µs", ms * 1000);
    if (ms < 999.5)
        return number(ms < 9.95 && ns % NS_PER_MS ? "%.1f ms" : "%.0f ms", ms);
    return number(ms < 99950 ? "%.1f s" : "%.0f s", ms / 1000);
}

Number text_seconds(int64_t ns)
{
    double seconds = (double)ns / NS_PER_SECOND;
    if (seconds >= 9999500)
        return number("%.0fM", seconds / 1e6);
    if (seconds >= 99999.5)
        return number("%.0fk", seconds / 1e3);
    if (ns > 0 && seconds < 0.005)
        return number("<0.01");
    return number("%.*f", seconds < 9.995 ? 2 : seconds < 99.95, seconds);
}

Number text_threads(double threads)
{
    if (threads > 0 && threads < 0.005)
        return number("<0.01");
    return number("%.*f", threads >= 99.95 ? 0 : threads >= 0.095 || threads == 0 ? 1 : 2, threads);
}

const char *text_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

const char *text_class(WaitClass wait_class)
{
    return wait_class == CLASS_IO ? "I/O" : wait_class_names[wait_class];
}

const char *text_short_class(WaitClass wait_class)
{
    return wait_class == CLASS_RUNNING   ? "run"
           : wait_class == CLASS_STOPPED ? "stop"
                                         : text_class(wait_class);
}
