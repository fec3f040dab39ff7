/* Ranks source lines by how often they are anywhere on the stack, with what each could gain. */
#include "report/text/json_fields.h"
#include "report/text/names.h"
#include "report/text/rows.h"
#include "report/text/sources.h"
#include "report/views/writers.h"

#include <math.h>

enum {
    SPEEDUP = 15,
    WHERE = 33,
    SCREEN_LINES = 14,
    EQUALS_SHOWN = 2
};

/* Beyond this a speed-up says only that the line is nearly all there is. */
#define MAX_SPEEDUP 99.5

/* The runtime's lines are left out, since nobody is going to fix them. Walking outward puts the
 * innermost of equal lines first. */
static Groups *rank_lines(const Selection *selection)
{
    const Catalog *catalog = selection->catalog;
    Groups *lines = groups_new();
    FOR_EACH (const Entry, entry, selection->ranked_entries) {
        for (uint32_t at = entry->sample->site; at; at = catalog_stack(catalog, at)->parent) {
            const Frame *frame = catalog_innermost_frame(catalog, at);
            if (at == entry->sample->site || !(frame->flags & FRAME_RUNTIME))
                groups_add(lines, group_key_line(frame), entry, frame);
        }
    }
    groups_sort(lines);
    return lines;
}

/* Of the threads' whole time, and not of what --only leaves of it. */
static Estimate find_speedup(const Report *report, const Group *line)
{
    Estimate share = tally_share(&line->tally, &report->selection->whole, report->profile);
    return (Estimate){1 / (1 - share.value), 1 / (1 - share.low), 1 / (1 - share.high)};
}

static Number format_factor(double factor)
{
    Number number = {">99"};
    if (factor < MAX_SPEEDUP)
        g_snprintf(number.text, sizeof number.text, "%.*f", factor < 1.495 ? 2 : factor < 9.95,
                   factor);
    return number;
}

static void write_line(Page *page, const Report *report, const Group *line, guint rank)
{
    Estimate speedup = find_speedup(report, line);
    page_add(page, STYLE_PLAIN, "%3u ", rank);
    rows_add_ranked_share(page, report, &line->tally);
    page_pad(page, SPEEDUP);
    if (isinf(speedup.value)) {
        page_add(page, STYLE_DIM, "always there");
    } else {
        page_add(page, STYLE_BOLD, "%4s×", format_factor(speedup.value).text);
        page_add(page, STYLE_DIM, " %s–%s", format_factor(speedup.low).text,
                 format_factor(speedup.high).text);
    }
    page_pad(page, WHERE);
    g_autofree char *where =
        name_location(report->catalog, group_example(line), page_room(page) - CLASS_WIDTH);
    page_add(page, STYLE_BOLD, "%s", where);
    rows_end_with_class(page, line);
}

/* A chain of callers can fill the screen with one share. */
static guint count_equals(const Groups *lines, guint first)
{
    guint end = first;
    while (end < lines->all->len &&
           groups_at(lines, end)->tally.ns == groups_at(lines, first)->tally.ns)
        end++;
    return end - first;
}

static void write_meaning(Page *page, const Selection *selection)
{
    if (selection->whole_thread_count == 1)
        page_line(page, STYLE_DIM, "  speed-up: of this thread, if the line cost nothing");
    else
        page_line(page, STYLE_DIM,
                  "  speed-up: of %s threads together, if the line cost nothing (-t picks one)",
                  text_count(selection->whole_thread_count).text);
}

void lines_write_text(Page *page, const Report *report)
{
    g_autoptr(Groups) lines = rank_lines(report->selection);
    g_autoptr(Sources) sources = sources_new(report);
    unsigned top = report->options->top;
    page_line(page, STYLE_DIM, "%-*s%-*s%s", WHERE, "  # on stack    speed-up",
              page->width - CLASS_WIDTH + 2 - WHERE, "line", "spent in");
    guint next = 0;
    for (guint used = 0, equal = 0;
         next < lines->all->len && (top ? next < top : used < SCREEN_LINES); used++) {
        const Group *line = groups_at(lines, next);
        equal = next && line->tally.ns == groups_at(lines, next - 1)->tally.ns ? equal + 1 : 0;
        guint rest = !top && equal == EQUALS_SHOWN ? count_equals(lines, next) : 0;
        if (rest > 1) {
            page_line(page, STYLE_DIM, "%*sand %u more lines with that share", WHERE, "", rest);
            next += rest;
            continue;
        }
        write_line(page, report, line, ++next);
        g_autofree char *source = sources_line(sources, group_example(line));
        if (source) {
            page_line(page, STYLE_PLAIN, "%*s%s", SPEEDUP + 2, "", source);
            used++;
        }
    }
    rows_write_rest(page, -1, lines->all->len - next, "line");
    write_meaning(page, report->selection);
    sources_write_warning(page, sources);
    page_end_line(page);
}

void lines_add_json(json_t *root, const Report *report)
{
    g_autoptr(Groups) lines = rank_lines(report->selection);
    g_autoptr(Sources) sources = sources_new(report);
    json_t *rows = json_array();
    FOR_EACH (const Group, line, lines->all) {
        const Frame *frame = group_example(line);
        Estimate speedup = find_speedup(report, line);
        g_autofree char *source = sources_line(sources, frame);
        json_append_packed(
            rows, json_of_frame(report->catalog, frame), json_of_group(report, line),
            json_pack("{so so so ss? so}", "speedup", json_of_number(speedup.value), "speedup_low",
                      json_of_number(speedup.low), "speedup_high", json_of_number(speedup.high),
                      "source", source, "source_is_newer",
                      source ? json_boolean(sources_is_newer(sources, frame)) : json_null()));
    }
    json_object_set_new(root, "rows", rows);
}
